// What a learner may see in place of bare positions: a survey, an image, or each dog's neighbours.
#pragma once

#include <cstdint>

#include "heeler/herding/kernels.hpp"

namespace heeler::herding {

// Writes [worlds, dogs, kSurveySize].
void survey_flocks(const Observations& batch, int mates_seen, float* features, int threads);

struct Camera {
  int pixels;
  float left, top, side;  // of the square in view
  float goal_radius;
  const std::uint8_t* background;  // [pixels, pixels, 3]
};

// Writes [worlds, pixels, pixels, 3]. A point that is NaN is left out.
void photograph(const Observations& batch, const Camera& camera, std::uint8_t* images, int threads);

struct Horizon {
  float radius;
  int sheep, dogs;  // the most of each that a dog sees
};

// Writes [worlds, dogs, 1 + horizon.sheep + horizon.dogs, 3]: x and y from the dog, and 1, for the
// goal and for the nearest sheep and other dogs within the radius. Unused rows are zero.
void look_around(const Observations& batch, const Horizon& horizon, float* views, int threads);

}  // namespace heeler::herding
