// The one effect that a recording level takes: drawing random numbers, which can be undone.
#pragma once

#include <span>

#include "twill/tensor/level.hpp"

namespace twill::detail {

enum class Distribution : bool { uniform, normal };

class RandomSource {
 public:
  virtual void fill(std::span<double> elements, Distribution distribution) = 0;

  /// After `rewind` it gives the numbers that followed the last `mark` again.
  virtual void mark() = 0;
  virtual void rewind() = 0;

 protected:
  ~RandomSource() = default;
};

class RecordingLevel : public Level {
 public:
  /// The one that is running on this thread, or null.
  static RecordingLevel* running() {
    Level* level = innermost();
    while (level != nullptr && !level->is_recording()) level = level->outer();
    return static_cast<RecordingLevel*>(level);
  }

  /// Each run of the recording draws these anew. All draws are from one source, which outlives it.
  virtual Tensor draw(RandomSource& source, Distribution distribution, const Shape& shape) = 0;

 protected:
  RecordingLevel() : Level(Purpose::recording) {}
};

}  // namespace twill::detail
