#!/usr/bin/env bash
# The core's tests under qemu: on an x86 CPU without AVX, and cross-compiled for 64-bit Arm.
# For Debian on x86-64, with its Python 3.11, qemu-user and g++-aarch64-linux-gnu.
set -euo pipefail
cd "$(dirname "$0")/.."
arm=$PWD/build/arm
# The test of Ctrl-C has 100,000 sheep, which an emulator takes minutes to place, and the
# learned sampler's needs torch.
tests=(
  -k "not ctrl_c and not sampler_is_learned"
  tests/core/test_core.py tests/herding/test_{determinism,model,reference}.py
  tests/pursuit/test_rules.py tests/planning/test_{geometry,planners}.py
  tests/planning/arm/test_{collisions,plans}.py
)

if [ ! -e "$arm/ready" ]; then
  # Debian's Python for Arm is unpacked here. Nothing is installed on this machine.
  mkdir -p "$arm"/{lists,archives}/partial
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$arm"
    -o Dir::State::Lists="$arm/lists" -o Dir::State::status=/dev/null)
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends python3.11 libpython3.11-dev libstdc++6
  for package in "$arm"/archives/*.deb; do dpkg-deb --extract "$package" "$arm/root"; done
  pip=(.venv/bin/pip install --quiet --target "$arm/site" --only-binary :all: --python-version 3.11
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64)
  "${pip[@]}" gymnasium hypothesis lazy-loader lxml pettingzoo Pillow pycollada pydantic pygame-ce \
    pytest PyYAML rich safetensors scipy six trimesh
  "${pip[@]}" --no-deps yourdfpy # Some of its optional packages have no wheel for Arm.
  touch "$arm/ready"
fi
.venv/bin/cmake -S . -B "$arm/cmake" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DHEELER_WERROR=ON \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CXX_FLAGS="-Wno-psabi -idirafter $arm/root/usr/include" \
  -DPython_INCLUDE_DIR="$arm/root/usr/include/python3.11" -DPython_EXECUTABLE="$PWD/.venv/bin/python" \
  -DPYBIND11_USE_CROSSCOMPILING=ON -DPYTHON_MODULE_EXTENSION=.so -DPYTHON_IS_DEBUG=OFF \
  -DPYTHON_MODULE_DEBUG_POSTFIX= -Dpybind11_DIR="$(.venv/bin/pybind11-config --cmakedir)"
.venv/bin/cmake --build "$arm/cmake"
rm -rf "$arm/site/heeler"
cp -r python/heeler "$arm/site"
.venv/bin/cmake --install "$arm/cmake" --prefix "$arm/site"

# Tests start sys.executable, so that is a script which starts the emulator again.
cat >"$arm/python" <<END
#!/bin/sh
export PYTHONHOME="$arm/root/usr" PYTHONPATH="$arm/site"
exec qemu-aarch64 -cpu neoverse-n1 -L "$arm/root" -0 "\$0" "$arm/root/usr/bin/python3.11" "\$@"
END
chmod +x "$arm/python"
old_x86=(env OPENBLAS_CORETYPE=Nehalem qemu-x86_64 -cpu Nehalem .venv/bin/python)

diff <(.venv/bin/python tests/installed.py) <("${old_x86[@]}" tests/installed.py)
diff <(.venv/bin/python tests/installed.py) <("$arm/python" tests/installed.py)
"${old_x86[@]}" -m pytest -q "${tests[@]}"
"$arm/python" -m pytest -q "${tests[@]}"
