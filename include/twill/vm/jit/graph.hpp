// The instructions that one piece of native code covers: a function's, with those of its small callees in their place.
//
// An inlined callee keeps the slots that the interpreter would give it, above its caller's. So a slot is the unit
// of everything here, and native code can stop at any instruction and leave ordinary frames behind.
#pragma once

#include <algorithm>
#include <bitset>
#include <deque>
#include <vector>

#include "twill/support/limits.hpp"
#include "twill/vm/jit/profile.hpp"

namespace twill::jit {

/// Counted from the base of the outermost frame.
using Slot = std::uint32_t;

inline constexpr std::size_t most_slots = limits::native_slots;
using SlotSet = std::bitset<most_slots>;

/// The function itself, or one call of another that has been inlined.
struct Instance {
  Slot counted_end() const { return first + function->counted_slots; }
  Slot end() const { return first + function->frame_slots; }
  Slot result_slot() const { return caller->first + result / sizeof(Value); }

  Function* function;
  Slot first = 0;
  std::uint32_t depth = 0;

  // How the caller goes on, as its Frame would say.
  const Instance* caller = nullptr;
  const Word* return_pc = nullptr;
  Word result = 0;
};

/// A register that an instruction reads.
struct Source {
  Slot slot;
  bool is_taken;
  bool is_raw_int;
};

struct Node {
  Op op() const { return site->op; }
  Operand kind(std::size_t index) const { return info(op()).operands[index]; }
  const Word* words(std::size_t index) const { return site->operand(index); }

  template <class T>
  T read(std::size_t index) const {
    return vm::read<T>(words(index));
  }

  Slot slot_of(Word operand) const { return instance->first + operand / sizeof(Value); }
  Slot slot(std::size_t index) const { return slot_of(*words(index)); }

  Source source_of(Word operand) const {
    return {slot_of(operand), (operand & vm::take_flag) != 0, (operand & vm::box_flag) != 0};
  }

  Source source(std::size_t index) const {
    return kind(index) == Operand::IntIn ? Source{slot(index), false, true} : source_of(*words(index));
  }

  /// What the interpreter has found in an operand.
  Guess seen(std::size_t index) const { return index < site->values.size() ? site->values[index].guess() : Guess{}; }

  Guess seen_in_list(std::size_t index) const { return seen(info(op()).operand_count - 1U + index); }

  /// Where a layout has the field that an operand names.
  std::optional<std::size_t> field_in(const Layout& layout, std::size_t index) const {
    return layout.find(instance->function->unit->string(vm::FieldCache{words(index)}.name()));
  }

  bool is_return() const { return op() >= Op::Return && op() <= Op::ReturnBool; }

  Site* site;
  const Instance* instance;
  const Word* next_pc = nullptr;

  /// The registers of a list operand. For a call with a `callee`, in the order of its parameters.
  std::vector<Source> list = {};

  /// The one function that a call reaches, or one with the signature of all, if it needs no conversion that native code
  /// cannot make.
  Function* callee = nullptr;
  const Instance* inlined = nullptr;

  /// The nodes that it may jump to, as its operands give them.
  std::vector<std::uint32_t> targets = {};
  bool falls_through = true;

  /// What the next instruction to read its result has found that to be.
  Type result_type = Type::Unknown;

  /// For the head of a loop, its last node.
  std::uint32_t loop_end = 0;

  /// How many nodes lead to it.
  std::uint32_t way_count = 0;

  SlotSet reads = {};
  SlotSet writes = {};
  SlotSet live_in = {};
  SlotSet live_out = {};
};

/// Calls `visit(slot, kind)` for each register that is an operand by itself.
template <class Visit>
void for_each_register(const Node& node, Visit visit) {
  for (std::size_t index = 0; index < info(node.op()).operand_count; ++index) {
    if (node.kind(index) <= Operand::Result) visit(node.slot(index), node.kind(index));
  }
}

constexpr bool only_writes(Operand kind) {
  using enum Operand;
  return kind == ValueOut || kind == IntOut || kind == FloatOut || kind == BoolOut || kind == Result;
}

constexpr bool writes(Operand kind) {
  return only_writes(kind) || kind == Operand::IntBoth || kind == Operand::FloatBoth;
}

/// What a dynamic argument must be for a parameter's conversion to do nothing. Unknown where no one type will say.
inline std::optional<Type> type_without_conversion(Conversion conversion) {
  switch (conversion) {
    case Conversion::Any:
    case Conversion::Enum: return Type::Unknown;
    case Conversion::Int: return Type::SmallInt;
    case Conversion::Float:
    case Conversion::ListToTensor: return Type::Number;
    case Conversion::Bool: return Type::Bool;
    case Conversion::Str: return Type::Str;
    case Conversion::Bytes: return Type::Bytes;
    case Conversion::Arr: return Type::Arr;
    case Conversion::Dict: return Type::Dict;
    case Conversion::Record: return Type::Record;
    case Conversion::Function: return Type::Closure;
    default: return std::nullopt;
  }
}

/// In instructions. A callee gains less for the time that compiling it takes if there is no loop to lift its checks out
/// of, or if it makes calls, after which they are made again.
inline constexpr std::size_t largest_inlined = 64;
inline constexpr std::size_t largest_inlined_anywhere = 24;

class Graph {
 public:
  Graph(Profile& root, std::deque<Instance>& instances) : instances_(instances), has_loop_(root.points.size() > 1) {
    nodes.reserve(2 * root.sites.size());
    add_body(root, instances_.emplace_back(Instance{&root.function}));
    for (Node& node : nodes) note_accesses(node);
    find_loops();
    find_liveness();
    for (std::uint32_t index = 0; index < nodes.size(); ++index) look_ahead(index);
  }

  /// Fills in the registers that a node without a graph reads and writes.
  static void describe(Node& node) {
    read_list(node);
    note_accesses(node);
  }

  std::vector<Node> nodes;
  Slot slot_count = 0;

 private:
  static constexpr std::size_t most_nodes_with_inlining = 1500;
  static constexpr std::uint32_t deepest_inlining = 3;

  std::uint32_t here() const { return static_cast<std::uint32_t>(nodes.size()); }

  void add_body(Profile& profile, const Instance& instance) {
    slot_count = std::max(slot_count, instance.end());
    const Word* code_end = profile.function.code.data() + profile.function.code.size();
    std::vector<std::uint32_t> placed(profile.sites.size());
    const std::size_t first = instance.caller == nullptr ? 0 : 1;
    for (std::size_t index = first; index < profile.sites.size(); ++index) {
      placed[index] = here();
      add_node(profile.sites[index], instance,
               index + 1 < profile.sites.size() ? profile.sites[index + 1].pc : code_end);
    }
    for (std::size_t index = first; index < profile.sites.size(); ++index) {
      Node& node = nodes[placed[index]];
      for (const std::int32_t distance : jump_distances(node)) {
        node.targets.push_back(placed[profile.index_at(node.site->pc + distance)]);
      }
      if (node.is_return() && instance.caller != nullptr) node.targets.push_back(here());
    }
  }

  static std::vector<std::int32_t> jump_distances(const Node& node) {
    std::vector<std::int32_t> distances;
    for (std::size_t index = 0; index < info(node.op()).operand_count; ++index) {
      if (node.kind(index) == Operand::Target) distances.push_back(node.read<std::int32_t>(index));
      if (node.kind(index) != Operand::Cases) continue;
      const vm::Cases cases{node.words(index)};
      for (std::size_t each = 0; each < cases.size(); ++each) {
        if (cases.distance(each) != 0) distances.push_back(cases.distance(each));
      }
    }
    return distances;
  }

  void add_node(Site& site, const Instance& instance, const Word* next_pc) {
    Node& node = nodes.emplace_back();
    node.site = &site;
    node.instance = &instance;
    node.next_pc = next_pc;
    node.falls_through = !node.is_return() && site.op != Op::Jump && site.op != Op::Fail && site.op != Op::NoMatch;
    read_list(node);
    if (site.op == Op::CallValue) node.callee = dynamic_callee(node);
    if (node.callee == nullptr || !is_worth_inlining(node)) return;

    const Word result = *node.words(0) | (site.op == Op::CallValue ? vm::counted_flag : 0);
    node.inlined =
        &instances_.emplace_back(Instance{node.callee, instance.end(), instance.depth + 1, &instance, next_pc, result});
    add_body(*node.callee->profile, *node.inlined);
  }

  static void read_list(Node& node) {
    const std::size_t count = info(node.op()).operand_count;
    if (count > 0 && node.kind(count - 1) == Operand::Values) {
      const Word* words = node.words(count - 1);
      for (Word index = 0; index < words[0]; ++index) node.list.push_back(node.source_of(words[1 + index]));
    } else if (node.op() == Op::Call) {
      node.callee = node.read<Function*>(1);
      const vm::Arguments arguments{node.words(2)};
      const Word* counted = arguments.operands();
      const Word* raw = counted + arguments.counted();
      for (std::size_t index = 0; index < node.callee->view.parameter_count(); ++index) {
        const RegisterClass wanted = node.callee->view.register_class(index);
        node.list.push_back(node.source_of(wanted == RegisterClass::Value ? *counted++ : *raw++));
        node.list.back().is_raw_int = wanted == RegisterClass::Int;
      }
    }
  }

  static Function* dynamic_callee(const Node& node) {
    Function* callee = node.site->callee;
    if (node.seen(1).type != Type::Closure || node.site->has_failed) return nullptr;
    if (callee->view.parameter_count() != node.list.size()) return nullptr;
    if (node.site->is_polymorphic && callee->signature == 0) return nullptr;
    for (std::size_t index = 0; index < node.list.size(); ++index) {
      const Conversion conversion = callee->view.parameter_type(index);
      const auto type = type_without_conversion(conversion);
      if (!type || (node.list[index].is_raw_int && type != Type::SmallInt && conversion != Conversion::Any))
        return nullptr;
    }
    return callee;
  }

  bool is_worth_inlining(const Node& call) const {
    const Profile* profile = call.callee->profile;
    if (profile == nullptr || call.site->runs == 0 || call.site->has_failed || call.site->is_polymorphic) return false;
    const std::size_t largest = has_loop_ && !calls_others(*profile) ? largest_inlined : largest_inlined_anywhere;
    const bool is_small = profile->sites.size() <= largest && profile->points.size() == 1;
    const bool has_room = call.instance->end() + call.callee->frame_slots <= most_slots &&
                          nodes.size() < most_nodes_with_inlining && call.instance->depth < deepest_inlining;
    if (std::ranges::any_of(profile->sites, &Site::needs_interpreter)) return false;
    return is_small && has_room && profile->sites[1].runs > 0 && recursion_depth(call) < 2;
  }

  static bool calls_others(const Profile& profile) {
    return std::ranges::any_of(profile.sites, [&](const Site& site) {
      if (site.runs == 0) return false;
      return site.op == Op::Call ? vm::read<Function*>(site.operand(1)) != &profile.function : site.op == Op::CallValue;
    });
  }

  static int recursion_depth(const Node& call) {
    int depth = 0;
    for (const Instance* each = call.instance; each != nullptr; each = each->caller)
      depth += each->function == call.callee;
    return depth;
  }

  static void note_accesses(Node& node) {
    for_each_register(node, [&](Slot slot, Operand kind) {
      if (!only_writes(kind)) node.reads.set(slot);
      if (writes(kind) && node.inlined == nullptr) node.writes.set(slot);
    });
    for (const Source& source : node.list) node.reads.set(source.slot);
    if (node.op() == Op::GetCapture || node.op() == Op::GetCaptureCell) node.reads.set(node.instance->first);
    if (node.inlined != nullptr) {
      for (Slot slot = node.inlined->first; slot < node.inlined->end(); ++slot) node.writes.set(slot);
    }
    if (node.instance->caller != nullptr && node.is_return()) node.writes.set(node.instance->result_slot());
  }

  void find_loops() {
    for (std::uint32_t index = 0; index < nodes.size(); ++index) {
      for (const std::uint32_t target : nodes[index].targets) {
        if (target <= index) nodes[target].loop_end = index;
        ++nodes[target].way_count;
      }
      if (nodes[index].falls_through && index + 1 < nodes.size()) ++nodes[index + 1].way_count;
    }
  }

  /// Testing a value as it is loaded spares it a trip through its slot.
  void look_ahead(std::uint32_t index) {
    constexpr std::uint32_t furthest = 16;
    Node& node = nodes[index];
    if (!node.site->looks_ahead || node.writes.none() || node.kind(0) != Operand::ValueOut || node.is_return()) return;
    const Slot slot = node.slot(0);
    const std::uint32_t first = node.op() == Op::NextItem || node.op() == Op::Unwrap ? node.targets[0] : index + 1;
    for (std::uint32_t each = first; each < std::min<std::size_t>(first + furthest, nodes.size()); ++each) {
      const Node& reader = nodes[each];
      if (reader.reads[slot]) node.result_type = seen_in(reader, slot);
      if (reader.reads[slot] || reader.writes[slot] || !reader.falls_through) return;
    }
  }

  static Type seen_in(const Node& reader, Slot slot) {
    for (std::size_t index = 0; index < info(reader.op()).operand_count && !reader.site->has_failed; ++index) {
      const Type seen =
          reader.op() == Op::Warm || reader.kind(index) == Operand::Values ? Type::Unknown : reader.seen(index).type;
      if ((seen == Type::Number || (is_object(seen) && seen != Type::Tensor)) && reader.slot(index) == slot)
        return seen;
    }
    return Type::Unknown;
  }

  void find_liveness() {
    for (bool has_changed = true; has_changed;) {
      has_changed = false;
      for (std::size_t index = nodes.size(); index-- > 0;) {
        Node& node = nodes[index];
        if (node.falls_through && index + 1 < nodes.size()) node.live_out |= nodes[index + 1].live_in;
        for (const std::uint32_t target : node.targets) node.live_out |= nodes[target].live_in;
        const SlotSet live = node.reads | (node.live_out & ~node.writes);
        has_changed |= node.loop_end != 0 && live != node.live_in;
        node.live_in = live;
      }
    }
  }

  std::deque<Instance>& instances_;
  bool has_loop_;
};

}  // namespace twill::jit
