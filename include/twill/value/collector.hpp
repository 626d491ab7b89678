// Frees the cycles that reference counting cannot.
//
// Only a store into an existing container can close a cycle, so those containers are the only suspects, and releasing
// a reference costs nothing extra. A collection subtracts the references that the objects reachable from the suspects
// hold on each other. Whatever is then not reachable from an object with references left is garbage.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "twill/value/value.hpp"

namespace twill {

class Collector {
 public:
  /// Makes a collector the one that hears of this thread's stores, for as long as the scope lasts.
  class Scope {
   public:
    explicit Scope(Collector& collector) : outer_(std::exchange(current_, &collector)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { current_ = outer_; }

   private:
    Collector* outer_;
  };

  Collector() = default;
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  TWILL_DECL ~Collector();

  /// Call before storing `stored` in `holder`.
  TWILL_INLINE static void note_store(Object& holder, const Value& stored) {
    if (!stored.is_object() || (holder.flags & Object::suspect) != 0) return;

    // The caller's is the one reference to a holder that has only one, so no other object can lead back to it.
    const bool may_lead_back = holder.references > 1 || stored.object() == &holder;
    if (may_lead_back && stored.object()->kind >= Kind::Arr) suspect(holder);
  }

  /// Frees the garbage, and gives the number of containers that it had to look at.
  TWILL_DECL std::size_t collect();

 private:
  friend TWILL_DECL void collect_under_stress();

  static constexpr std::size_t least_suspects = 4096;
  static constexpr std::int64_t least_bytes = std::int64_t{96} << 20;

  TWILL_DECL static void suspect(Object& holder);
  TWILL_DECL void forget_dead();

  static inline constinit thread_local Collector* current_ = nullptr;

  std::vector<Object*> suspects_;
  std::size_t prune_at_suspects_ = least_suspects;
  std::int64_t collect_at_bytes_ = least_bytes;
  std::size_t stress_rests_ = 0;  ///< allocations until `collect_under_stress` acts again
};

}  // namespace twill
