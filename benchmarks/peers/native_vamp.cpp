// VAMP's RRT-Connect and simplifier on its Panda, for ctypes. The times are VAMP's own.
#include <vamp/collision/factory.hh>
#include <vamp/planning/rrtc.hh>
#include <vamp/planning/simplify.hh>
#include <vamp/random/halton.hh>
#include <vamp/robots/panda.hh>

using Panda = vamp::robots::Panda;
constexpr std::size_t kRake = vamp::FloatVectorWidth;
using Scene = vamp::collision::Environment<vamp::FloatVector<kRake>>;

// A box is its centre, three axes and half sizes. A capsule is two ends and a radius. The upright
// ones get VAMP's faster tests, as they do in its Python package.
extern "C" Scene* make_scene(const float* b, int boxes, const float* c, int capsules) {
  vamp::collision::Environment<float> scene;
  for (; boxes--; b += 15) {
    (b[11] == 1 ? scene.z_aligned_cuboids : scene.cuboids)
        .emplace_back(b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], b[8], b[9], b[10], b[11],
                      b[12], b[13], b[14]);
  }
  for (; capsules--; c += 7) {
    (c[0] == c[3] && c[1] == c[4] ? scene.z_aligned_capsules : scene.capsules)
        .push_back(vamp::collision::factory::cylinder::endpoints::flat(c[0], c[1], c[2], c[3], c[4],
                                                                       c[5], c[6]));
  }
  scene.sort();
  return new Scene(scene);
}

static Panda::Configuration state_at(const float* values) {
  Panda::ConfigurationArray array;
  std::copy_n(values, array.size(), array.begin());
  return Panda::Configuration(array);
}

extern "C" bool is_valid(const Scene* scene, const float* values) {
  const auto state = state_at(values);
  return vamp::planning::validate_motion<Panda, kRake, 1>(state, state, *scene);
}

// Gives the seconds of planning and of simplifying, the length after each, and the iterations.
extern "C" bool solve(const Scene* scene, const float* start, const float* goal, double* figures) {
  vamp::planning::RRTCSettings settings;
  settings.range = 1;
  // With its default room for nodes, clearing that room would empty the caches before each run.
  settings.max_samples = 4096;
  const auto halton = std::make_shared<vamp::rng::Halton<Panda>>();
  const auto found = vamp::planning::RRTC<Panda, kRake, Panda::resolution>::solve(
      state_at(start), state_at(goal), *scene, settings, halton);
  if (found.path.empty()) return false;
  const auto simple =
      vamp::planning::simplify<Panda, kRake, Panda::resolution>(found.path, *scene, {}, halton);
  figures[0] = found.nanoseconds * 1e-9, figures[1] = simple.nanoseconds * 1e-9;
  figures[2] = found.path.cost(), figures[3] = simple.path.cost();
  figures[4] = found.iterations;
  return true;
}
