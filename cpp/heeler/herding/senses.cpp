#include "heeler/herding/senses.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "heeler/core/isa.hpp"
#include "heeler/core/thread_pool.hpp"

namespace heeler::herding {
namespace {

constexpr int kRed = 0, kGreen = 1, kBlue = 2;
// An animal is a cone of brightness, whose centre can be read to a fraction of a pixel.
constexpr float kAnimalRadius = 1.f / 36;  // of the image's side
constexpr float kLeastAnimalRadius = 1.5f;
constexpr float kFirstDog = 255, kOtherDogs = 110, kSheep = 150, kGoal = 130;

struct Image {
  std::uint8_t* values;
  const Camera& camera;

  // Adds a disc whose brightness rises from its rim inwards over `ramp` pixels. One that is out of
  // view is drawn at the nearest edge.
  void add(int channel, const float* place, float radius, float ramp, float brightness) const {
    const float last = static_cast<float>(camera.pixels - 1), scale = (last + 1) / camera.side;
    if (std::isnan(place[0]) || std::isnan(place[1])) return;
    const float x = std::clamp((place[0] - camera.left) * scale - 0.5f, 0.f, last);
    const float y = std::clamp((place[1] - camera.top) * scale - 0.5f, 0.f, last);
    const auto within = [&](float pixel) { return static_cast<int>(std::clamp(pixel, 0.f, last)); };
    const int left = within(x - radius + 1), right = within(x + radius);
    const float slope = brightness / ramp;
    for (int row = within(y - radius + 1), bottom = within(y + radius); row <= bottom; ++row) {
      for (int column = left; column <= right; ++column) {
        const float dx = static_cast<float>(column) - x, dy = static_cast<float>(row) - y;
        const float depth = std::clamp(radius - std::sqrt(dx * dx + dy * dy), 0.f, ramp);
        std::uint8_t& value = values[3 * (row * camera.pixels + column) + channel];
        value = static_cast<std::uint8_t>(std::min(255, value + int(depth * slope + 0.5f)));
      }
    }
  }
};

// Writes the `most` nearest of `count` points, but never number `skipped`. Ties go by number.
float* write_nearest(const float* dog, const float* points, int count, int skipped, float radius,
                     int most, std::uint64_t* found, float* out) {
  int size = 0;
  for (int i = 0; i < count; ++i) {
    const float dx = points[2 * i] - dog[0], dy = points[2 * i + 1] - dog[1];
    const float distance = dx * dx + dy * dy;
    found[size] = std::uint64_t{std::bit_cast<std::uint32_t>(distance)} << 32 | unsigned(i);
    size += distance <= radius * radius && i != skipped;
  }
  const int kept = std::min(size, most);
  if (kept < size) std::nth_element(found, found + kept, found + size);
  std::sort(found, found + kept);
  for (int k = 0; k < kept; ++k) {
    const float* point = points + 2 * (found[k] & 0xffffffffu);
    *out++ = point[0] - dog[0], *out++ = point[1] - dog[1], *out++ = 1;
  }
  return std::fill_n(out, 3 * (most - kept), 0.f);
}

}  // namespace

void survey_flocks(const Observations& batch, int mates_seen, float* features, int threads) {
  const Kernels& kernels = current_kernels<Kernels>();
  const std::size_t cost = std::size_t(batch.num_dogs) * (batch.num_sheep + batch.num_dogs + 8);
  parallel_blocks(batch.worlds, kTile, cost, threads, [&](std::size_t begin, std::size_t end, int) {
    kernels.survey(part_of(batch, begin, end), mates_seen,
                   features + begin * batch.num_dogs * kSurveySize);
  });
}

void photograph(const Observations& batch, const Camera& camera, std::uint8_t* images,
                int threads) {
  const std::size_t size = std::size_t{3} * camera.pixels * camera.pixels;
  const float pixels = static_cast<float>(camera.pixels);
  const float radius = std::max(kAnimalRadius * pixels, kLeastAnimalRadius);
  const float goal_radius = camera.goal_radius * pixels / camera.side + 0.5f;
  const std::size_t cost = size / 100 + std::size_t{8} * (batch.num_dogs + batch.num_sheep);
  parallel_blocks(batch.worlds, 1, cost, threads, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t world = begin; world < end; ++world) {
      const Image image = {images + world * size, camera};
      std::copy_n(camera.background, size, image.values);
      const float* point = part_of(batch, world, end).rows;
      for (int d = 0; d < batch.num_dogs; ++d, point += 2) {
        image.add(kRed, point, radius, radius, d == 0 ? kFirstDog : kOtherDogs);
      }
      for (int i = 0; i < batch.num_sheep; ++i, point += 2) {
        image.add(kGreen, point, radius, radius, kSheep);
      }
      image.add(kBlue, point, std::max(goal_radius, kLeastAnimalRadius), 1, kGoal);
    }
  });
}

void look_around(const Observations& batch, const Horizon& horizon, float* views, int threads) {
  const int dogs = batch.num_dogs, sheep = batch.num_sheep;
  const std::size_t size = std::size_t{3} * (1 + horizon.sheep + horizon.dogs);
  const std::size_t cost = dogs * (size + dogs + sheep) / 4;
  parallel_blocks(batch.worlds, 1, cost, threads, [&](std::size_t begin, std::size_t end, int) {
    std::vector<std::uint64_t> found(std::max(dogs, sheep));
    float* out = views + begin * dogs * size;
    for (std::size_t world = begin; world < end; ++world) {
      const float* pack = part_of(batch, world, end).rows;
      const float *flock = pack + 2 * dogs, *goal = flock + 2 * sheep;
      for (int d = 0; d < dogs; ++d) {
        const float* dog = pack + 2 * d;
        *out++ = goal[0] - dog[0], *out++ = goal[1] - dog[1], *out++ = 1;
        out =
            write_nearest(dog, flock, sheep, -1, horizon.radius, horizon.sheep, found.data(), out);
        out = write_nearest(dog, pack, dogs, d, horizon.radius, horizon.dogs, found.data(), out);
      }
    }
  });
}

}  // namespace heeler::herding
