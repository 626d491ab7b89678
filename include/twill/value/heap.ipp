// Freeing objects: by count, and in cycles.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "twill/value/collector.hpp"
#include "twill/value/visit.hpp"

namespace twill {

namespace detail {

template <class T>
void free_object(Object* object) noexcept {
  T* typed = static_cast<T*>(object);
  std::size_t bytes = sizeof(T);
  if constexpr (requires { typed->block_size(); }) bytes = typed->block_size();
  const bool suspect = (object->flags & Object::suspect) != 0;
  typed->~T();
  if (!suspect) return memory::release(object, bytes);

  // The collector's list still points here, so the collector frees the block. Its size stands in for the count.
  new (object) Object(Kind::Dead);
  object->references = static_cast<std::uint32_t>(bytes);
}

inline void free_container(Object* object) noexcept {
  switch (object->kind) {
    case Kind::Arr: return free_object<Arr>(object);
    case Kind::Dict: return free_object<Dict>(object);
    case Kind::Record: return free_object<Record>(object);
    case Kind::Closure: return free_object<Closure>(object);
    case Kind::Native: return free_object<Native>(object);
    default: return free_object<Cell>(object);
  }
}

/// Containers nested deeper than this wait in a list, so that a long chain does not overflow the C++ stack.
inline constexpr int deepest_release = 64;
inline constinit thread_local int release_depth = 0;
inline constinit thread_local std::vector<Object*>* postponed_releases = nullptr;

inline void postpone_release(Object* object) noexcept {
  try {
    postponed_releases->push_back(object);
  } catch (const std::bad_alloc&) {
    free_container(object);
  }
}

[[gnu::noinline]] inline void free_deep_container(Object* object) noexcept {
  if (postponed_releases != nullptr) return postpone_release(object);
  std::vector<Object*> postponed;
  postponed_releases = &postponed;
  free_container(object);
  while (!postponed.empty()) {
    Object* next = postponed.back();
    postponed.pop_back();
    free_container(next);
  }
  postponed_releases = nullptr;
}

/// Calls `one` with each value in a container that may be another.
template <class Visit>
TWILL_INLINE void for_each_value_in(Object& object, Visit one) {
  const auto all = [&](std::span<const Value> values) { std::for_each(values.begin(), values.end(), one); };
  switch (object.kind) {
    case Kind::Arr:
      if (auto& arr = static_cast<Arr&>(object); arr.elements() == Elements::Boxed) all({arr.values(), arr.size});
      return;
    case Kind::Dict: return static_cast<Dict&>(object).for_each([&](const Value&, const Value& value) { one(value); });
    case Kind::Record: return all(static_cast<Record&>(object).fields());
    case Kind::Case: return one(static_cast<Case&>(object).payload);
    case Kind::Closure: return all(static_cast<Closure&>(object).captures());
    case Kind::Native: return all(static_cast<Native&>(object).bound);
    default: return one(static_cast<Cell&>(object).value);
  }
}

/// Every cycle passes through a mutable container, so emptying those breaks them all.
inline void empty_container(Object& object) {
  switch (object.kind) {
    case Kind::Arr: return static_cast<Arr&>(object).clear();
    case Kind::Dict: return static_cast<Dict&>(object).clear();
    case Kind::Cell: static_cast<Cell&>(object).value = Value(); return;
    case Kind::Record: std::fill_n(static_cast<Record&>(object).slots(), static_cast<Record&>(object).size(), Value());
    default: return;
  }
}

/// Calls `visit` with each container that one of `objects` refers to. It may add to them.
///
/// A large heap is not in the cache, so objects are fetched some turns ahead, and then what they refer to.
template <class Visit>
void for_each_edge(const std::vector<Object*>& objects, Visit visit) {
  constexpr std::size_t lead = 8;
  for (std::size_t next = 0; next < objects.size(); ++next) {
    if (next + 2 * lead < objects.size()) {
      __builtin_prefetch(objects[next + 2 * lead]);
      __builtin_prefetch(reinterpret_cast<const char*>(objects[next + 2 * lead]) + 64);
      for_each_value_in(*objects[next + lead], [](const Value& value) {
        if (value.is_object()) __builtin_prefetch(value.object());
      });
    }
    for_each_value_in(*objects[next], [&](const Value& value) {
      if (value.is_object() && value.object()->kind >= Kind::Arr) visit(*value.object());
    });
  }
}

/// Adds the containers that are reachable from `objects`, each once. All are left with `mark` set.
inline void add_reachable(std::vector<Object*>& objects, std::uint8_t mark) {
  for (Object* root : objects) root->flags |= mark;
  for_each_edge(objects, [&](Object& child) {
    if ((child.flags & mark) != 0) return;
    objects.push_back(&child);
    child.flags |= mark;
  });
}

/// Those of `objects` that something outside them refers to, with room for the rest.
inline std::vector<Object*> held_from_outside(const std::vector<Object*>& objects) {
  std::vector<Object*> held;
  held.reserve(objects.size());
  for_each_edge(objects, [](Object& child) { --child.references; });
  std::copy_if(objects.begin(), objects.end(), std::back_inserter(held), [](Object* each) { return each->references; });
  for_each_edge(objects, [](Object& child) { ++child.references; });
  return held;
}

/// The containers that are reachable from the suspects, with those in use marked `alive`. Without the memory to find
/// out, there are none.
inline std::vector<Object*> examined_from(const std::vector<Object*>& suspects) noexcept {
  std::vector<Object*> objects;
  try {
    objects = suspects;
    add_reachable(objects, Object::visited);
    std::vector<Object*> held = held_from_outside(objects);
    add_reachable(held, Object::alive);
    return objects;
  } catch (const std::bad_alloc&) {
    for (Object* object : objects) object->flags &= Object::suspect;
    return {};
  }
}

}  // namespace detail

TWILL_DECL void destroy(Object* object) noexcept {
  // A case holds one value, so it is freed before that is, with no call and no depth to count.
  while (object->kind == Kind::Case) {
    Value payload = std::move(static_cast<Case*>(object)->payload);
    memory::release(object, static_cast<Case*>(object)->block_size());
    if (!payload.is_sole_owner()) return;
    object = payload.object();
    payload.leak();
  }
  switch (object->kind) {
    case Kind::Int: return detail::free_object<WideInt>(object);
    case Kind::Str: return detail::free_object<Str>(object);
    case Kind::Bytes: return detail::free_object<Bytes>(object);
    case Kind::Tensor: return detail::free_object<TensorCell>(object);
    case Kind::Opaque: return detail::free_object<Opaque>(object);
    case Kind::Layout: return detail::free_object<Layout>(object);
    default: break;
  }
  if (detail::release_depth >= detail::deepest_release) return detail::free_deep_container(object);
  ++detail::release_depth;
  detail::free_container(object);
  --detail::release_depth;
}

TWILL_DECL Collector::~Collector() {
  collect();
  for (Object* survivor : suspects_) survivor->flags &= ~Object::suspect;
}

TWILL_DECL void Collector::suspect(Object& holder) {
  if (current_ == nullptr) return;
  if constexpr (!memory::pooling) collect_under_stress();

  // Garbage takes memory, so waiting until that has doubled bounds both the waste and the work.
  if (memory::pool.live_bytes() >= current_->collect_at_bytes_) {
    current_->collect();
  } else if (current_->suspects_.size() >= current_->prune_at_suspects_) {
    current_->forget_dead();
  }
  current_->suspects_.push_back(&holder);
  holder.flags |= Object::suspect;
}

TWILL_DECL void Collector::forget_dead() {
  std::erase_if(suspects_, [](Object* object) {
    if (object->kind != Kind::Dead) return false;
    memory::release(object, object->references);
    return true;
  });
  prune_at_suspects_ = std::max(least_suspects, 2 * suspects_.size());
  collect_at_bytes_ = std::min(collect_at_bytes_, std::max(least_bytes, 4 * memory::pool.live_bytes()));
}

TWILL_DECL std::size_t Collector::collect() {
  forget_dead();
  std::vector<Object*> objects = detail::examined_from(suspects_);
  const std::size_t examined = objects.size();
  std::erase_if(objects, [](Object* object) {
    const bool alive = (object->flags & Object::alive) != 0;
    object->flags &= Object::suspect;
    return alive;
  });

  const std::int64_t bytes_before = memory::pool.live_bytes();
  for (Object* garbage : objects) ++garbage->references;
  for (Object* garbage : objects) detail::empty_container(*garbage);
  for (Object* garbage : objects) release(garbage);
  forget_dead();

  // A program that makes little garbage is likely to go on so, and may grow further before the next look.
  const std::int64_t bytes = memory::pool.live_bytes();
  const std::int64_t allowance = bytes > bytes_before / 8 * 7 ? std::min(3 * bytes, 8 * least_bytes) : 0;
  collect_at_bytes_ = std::max({least_bytes, 2 * bytes, bytes + allowance});
  return examined;
}

TWILL_DECL void collect_under_stress() {
  static const bool is_wanted = [] {
    const char* setting = std::getenv("TWILL_COLLECT");
    return setting != nullptr && std::string_view(setting) == "always";
  }();
  Collector* collector = Collector::current_;
  if (!is_wanted || collector == nullptr || collector->suspects_.empty()) return;

  // A large heap earns a rest in proportion, or the time would be quadratic.
  constexpr std::size_t containers_per_rest = 32;
  if (collector->stress_rests_ > 0) {
    --collector->stress_rests_;
  } else {
    collector->stress_rests_ = collector->collect() / containers_per_rest;
  }
}

}  // namespace twill
