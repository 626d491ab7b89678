// What a stretch leaves in the variables outside it, and how each run builds that from the program's results.
#pragma once

#include "twill/vm/jit/stretch/intake.hpp"

namespace twill::jit {

class Delivery {
 public:
  /// Each run is to leave a value like this one, from the rehearsal, in a variable.
  void assign(Recorder& recorder, const Intake& intake, Variable variable, const Value& value) {
    const std::uint32_t piece = variable.home == Variable::Home::RawInt ? 0 : add(recorder, intake, value);
    stores_.push_back({variable, piece, value.bits()});
  }

  /// Each run is to release what a register holds.
  void clear(std::uint32_t slot) { cleared_.push_back(slot); }

  std::vector<Row> results() const {
    std::vector<Row> rows;
    for (const Piece& piece : pieces_) {
      if (piece.row) rows.push_back(*piece.row);
    }
    return rows;
  }

  /// Ends the rehearsal.
  void connect(const Schedule& schedule, Routine& routine) {
    known_.clear();
    made_.resize(pieces_.size());
    for (Piece& piece : pieces_) {
      if (piece.row) piece.cells = routine.cell(schedule.cell_of(piece.row->first));
    }
  }

  /// If this throws, no variable has changed.
  void deliver(const Intake& intake, Value* base) {
    for (std::size_t at = 0; at < pieces_.size(); ++at) made_[at] = make(pieces_[at], intake);
    for (const std::uint32_t slot : cleared_) base[slot] = Value::computed(0);
    for (const Store& store : stores_) {
      Value& place = store.variable.in(base);
      switch (store.variable.home) {
        case Variable::Home::RawInt: new (&place) std::uint64_t(store.bits); break;
        case Variable::Home::Raw: new (&place) Value(use(store.piece)); break;
        default: place = use(store.piece);
      }
    }
  }

  std::size_t size() const { return pieces_.size(); }

 private:
  enum class Role : std::uint8_t { Number, Tensor, Container, Original, Constant, List };

  /// A piece comes after its children.
  struct Piece {
    Role role;
    Value model = {};
    std::optional<Row> row = {};
    std::optional<Arrangement> arrangement = {};
    DType dtype = DType::f64;
    std::size_t part = 0;
    std::vector<std::uint32_t> children = {};

    const double* cells = nullptr;
    std::uint32_t uses = 1;
    std::uint32_t uses_left = 0;
  };

  struct Store {
    Variable variable;
    std::uint32_t piece;
    std::uint64_t bits;
  };

  /// An object that is reached twice is made once.
  std::uint32_t add(Recorder& recorder, const Intake& intake, const Value& value) {
    if (const auto known = known_.find(value.bits()); known != known_.end()) {
      ++pieces_[known->second].uses;
      return known->second;
    }
    if (++visited_ > limits::recorded_values) refuse("it leaves too much");
    pieces_.push_back(piece_for(recorder, intake, value));
    return known_[value.bits()] = static_cast<std::uint32_t>(pieces_.size() - 1);
  }

  Piece piece_for(Recorder& recorder, const Intake& intake, const Value& value) {
    if (const auto part = intake.original_of(value)) return {.role = Role::Original, .part = *part};
    if (is_tensor(value)) return piece_for(recorder, value.as<TensorCell>().tensor);
    const auto children = children_of(value);

    // The machine has one object for each builtin, and for each case as a function.
    const bool is_unique = value.is<Native>() && std::ranges::none_of(*children, &Value::is_object);
    if (!value.is_object() || value.is<Str>() || value.is_int() || is_unique) return {Role::Constant, value};
    if (!children && !value.is<Arr>()) refuse("it leaves ", kind_name(value));
    if (!children && value.as<Arr>().size > limits::recorded_values) refuse("it leaves too much");
    if (!children) return {Role::List, copy_of_list(value)};
    Piece piece{Role::Container, emptied(value)};
    for (const Value& child : *children) piece.children.push_back(add(recorder, intake, child));
    return piece;
  }

  static Piece piece_for(Recorder& recorder, const Tensor& tensor) {
    if (tensor.is_traced() && !twill::detail::is_recorded(tensor)) refuse("a traced value escapes its transform");
    if (tensor.size() > limits::recorded_tensor_size) refuse("it leaves a large tensor");
    const bool is_number = tensor.rank() == 0 && tensor.dtype() == DType::f64;
    return {is_number ? Role::Number : Role::Tensor,
            {},
            recorder.row_of(tensor),
            Recorder::arrangement_of(tensor),
            tensor.dtype()};
  }

  /// The last use moves the value, so that its variable is its only owner.
  TWILL_INLINE Value use(std::uint32_t piece) {
    if (--pieces_[piece].uses_left == 0) return std::move(made_[piece]);
    return made_[piece];
  }

  TWILL_INLINE Value make(Piece& piece, const Intake& intake) {
    piece.uses_left = piece.uses;
    switch (piece.role) {
      case Role::Number: return Value::number(*piece.cells);
      case Role::Tensor: return make_tensor(piece);
      case Role::Container: return make_container(piece);
      case Role::Original: return intake.found(piece.part);
      case Role::Constant: return piece.model;
      default: return copy_of_list(piece.model);
    }
  }

  TWILL_INLINE static Value make_tensor(const Piece& piece) {
    const Arrangement& arrangement = *piece.arrangement;
    Tensor row = twill::detail::make_block(arrangement.row_shape(), piece.row->size, DType::f64);
    std::memcpy(row.node()->data, piece.cells, sizeof(double) * piece.row->size);
    if (piece.dtype != DType::f64) row = row.to(piece.dtype);
    return make_object<TensorCell>(0, arrangement.view_of(std::move(row)));
  }

  Value make_container(const Piece& piece) {
    PoolVector<Value> children;
    children.reserve(piece.children.size());
    for (const std::uint32_t child : piece.children) children.push_back(use(child));
    return with_children(piece.model, children);
  }

  std::vector<Piece> pieces_;
  std::vector<Store> stores_;
  std::vector<std::uint32_t> cleared_;
  std::unordered_map<std::uint64_t, std::uint32_t> known_;
  std::size_t visited_ = 0;

  std::vector<Value> made_;
};

}  // namespace twill::jit
