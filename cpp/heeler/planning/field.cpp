#include "heeler/planning/field.hpp"

namespace heeler::planning {

Field::Field(const Occupancy& occupancy)
    : columns_(occupancy.columns()),
      closed_(std::max(occupancy.radius() - kHalfDiagonal, 0.0)),
      offset_(static_cast<float>(closed_ - occupancy.radius())),
      codes_(static_cast<std::size_t>(occupancy.rows()) * columns_) {}

void Field::take(int half_row, std::span<const double> squares) {
  if (half_row % 2 == 0) return;
  Code* row = &codes_[static_cast<std::size_t>(half_row / 2) * columns_];
  for (int x = 0; x < columns_; ++x) {
    const double quarters = 4 * (std::sqrt(squares[2 * x + 1]) - closed_);
    const int rounded_up = static_cast<int>(quarters + (1 - 1e-9));
    row[x] = static_cast<Code>(std::clamp(rounded_up, 0, kMostQuarters) << kRoomBits);
  }
}

void Field::finish() {
  std::vector<Code> tallest(columns_ + 2);
  const Code *first = codes_.data(), *last = first + codes_.size() - columns_;
  for (Code* row = codes_.data(); row <= last; row += columns_) {
    const Code *above = row > first ? row - columns_ : row,
               *below = row < last ? row + columns_ : row;
    for (int x = 0; x < columns_; ++x)
      tallest[x + 1] = std::max(std::max(above[x], row[x]), below[x]);
    for (int x = 0; x < columns_; ++x) {
      const int most = std::max(std::max(tallest[x], tallest[x + 1]), tallest[x + 2]) >> kRoomBits;
      row[x] |= static_cast<Code>(std::min(most, +kMostRoom));
    }
  }
}

}  // namespace heeler::planning
