// A batch of herding worlds: steps them on the thread pool, and starts their next episodes.
#pragma once

#include <span>
#include <vector>

#include "heeler/core/batch.hpp"
#include "heeler/herding/kernels.hpp"
#include "heeler/herding/starts.hpp"

namespace heeler::herding {

// No coordinate is larger: the field without a fence ends here.
constexpr float kFieldLimit = 1e6f;

// Each array has a row for every world.
struct StepOutput {
  float *observations, *rewards;
  bool *terminated, *truncated, *won, *first;  // false on entry
  float* final_observations;                   // written for ended worlds, under same_step only
};

Obstacle make_obstacle(float ax, float ay, float bx, float by, float radius);

class Simulator : public Batch {
 public:
  // Fills in the model's record and obstacles. Until it is seeded, world i has `seed + i`.
  Simulator(Model model, std::vector<Obstacle> obstacles, Starts starts, std::size_t worlds,
            Autoreset autoreset, int threads, std::uint64_t seed);

  const Model& model() const { return model_; }
  std::size_t size() const { return worlds_.size(); }
  Autoreset autoreset() const { return autoreset_; }

  // A bad argument to any of these throws before anything is changed.
  void reset(const ResetChoice& choice, const Placement& placement);
  void step(const float* actions, const StepOutput& output);
  void observe(float* observations, bool* first, bool* won);
  void get_records(std::span<const std::int64_t> worlds, float* records);
  void set_records(std::span<const std::int64_t> worlds, const float* records);

 private:
  struct ThreadMemory {
    Buffer<float> vectors, senses;
    Buffer<int> candidates;
    Buffer<Obstacle> screens;
    Buffer<std::uint64_t> index;

    Scratch scratch() const { return {vectors.data(), candidates.data(), screens.data()}; }
  };

  template <class Body>
  void for_blocks(const Body& body);
  void step_tile(std::size_t first, std::size_t end, const float* actions, const StepOutput& output,
                 int thread);
  void step_large(std::size_t world, const float* actions, const StepOutput& output, int thread);
  void report(std::size_t world, bool was_over, const StepOutput& output);
  void check_places(const float* xy, int count, std::size_t world, const char* what) const;

  std::vector<Obstacle> obstacles_;
  Model model_;
  Starts starts_;
  Worlds worlds_;
  Autoreset autoreset_;
  int threads_;
  const Kernels& kernels_;
  std::vector<ThreadMemory> memory_;
};

}  // namespace heeler::herding
