// An einsum becomes diagonals, sums and batched matrix products, two operands at a time, so it needs no rules of its
// own.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <string>
#include <vector>

#include "twill/support/error.hpp"
#include "twill/tensor/einsum.hpp"
#include "twill/tensor/product.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/reduce.hpp"
#include "twill/tensor/window.hpp"

namespace twill {
namespace detail {

/// A label for each axis: the letters are 0 to 25, and the axes of `...` follow, counted from its last.
using Labels = Shape;
using LabelSet = std::uint64_t;
inline constexpr Index letter_count = 26;
inline constexpr Index label_count = 64;

inline LabelSet label_bit(Index label) { return LabelSet{1} << label; }

inline LabelSet set_of(const Labels& labels) {
  LabelSet set = 0;
  for (const Index label : labels) set |= label_bit(label);
  return set;
}

inline Labels labels_in(const Labels& labels, LabelSet set) {
  Labels kept;
  for (const Index label : labels) {
    if (set & label_bit(label)) kept.push_back(label);
  }
  return kept;
}

inline Index axis_labelled(const Labels& labels, Index label) {
  return std::ranges::find(labels, label) - labels.begin();
}

struct Term {
  Tensor tensor;
  Labels labels;

  Tensor in_order(const Labels& order) const {
    Axes axes;
    for (const Index label : order) axes.push_back(axis_labelled(labels, label));
    return order == labels ? tensor : transpose(tensor, axes);
  }
};

/// A spec, checked against its operands.
class Contraction {
 public:
  Contraction(std::string_view spec, Inputs operands) : spec_(spec) {
    lengths_.fill(-1);
    std::string text(spec);
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string_view inputs = std::string_view(text).substr(0, arrow);
    if (const auto count = std::ranges::count(inputs, ',') + 1; count != std::ssize(operands)) {
      refuse("it has subscripts for ", count, " operands, but ", operands.size(), " were given");
    }
    for (std::size_t begin = 0; const Tensor& operand : operands) {
      const std::string_view subscript = inputs.substr(begin, inputs.find(',', begin) - begin);
      add_operand(subscript, operand);
      begin += subscript.size() + 1;
    }
    output = arrow == std::string::npos ? implied_output() : given_output(std::string_view(text).substr(arrow + 2));
  }

  Index length(Index label) const { return lengths_[static_cast<std::size_t>(label)]; }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const Index label : labels) shape.push_back(length(label));
    return shape;
  }

  double size_of(LabelSet set) const {
    double size = 1;
    for (; set != 0; set &= set - 1) size *= static_cast<double>(length(std::countr_zero(set)));
    return size;
  }

  std::vector<Term> terms;
  Labels output;

 private:
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    fail("einsum: in \"", spec_, "\", ", cause...);
  }

  static char letter(Index label) { return static_cast<char>('a' + label); }

  Labels letters(std::string_view text) const {
    if (!std::ranges::all_of(text, [](char c) { return c >= 'a' && c <= 'z'; })) {
      refuse("'", text, "' is not made of the labels a to z");
    }
    Labels labels;
    for (const char c : text) labels.push_back(c - 'a');
    return labels;
  }

  Labels parse(std::string_view subscript, Index ellipsis_rank) const {
    const std::size_t dots = subscript.find("...");
    if (dots == std::string_view::npos) return letters(subscript);
    if (ellipsis_rank > label_count - letter_count)
      refuse("'...' stands for more than ", label_count - letter_count, " axes");
    Labels labels = letters(subscript.substr(0, dots));
    for (Index axis = ellipsis_rank; axis-- > 0;) labels.push_back(letter_count + axis);
    return labels + letters(subscript.substr(dots + 3));
  }

  void add_operand(std::string_view subscript, const Tensor& operand) {
    const Labels labels = parse(subscript, operand.rank() - (std::ssize(subscript) - 3));
    if (labels.size() != operand.rank()) refuse("the subscript '", subscript, "' does not fit shape ", operand.shape());
    for (Index axis = 0; axis < labels.size(); ++axis) note_axis(labels[axis], operand.shape()[axis]);
    terms.push_back({operand, labels});
  }

  void note_axis(Index label, Index found) {
    repeated_ |= seen_ & label_bit(label);
    seen_ |= label_bit(label);
    Index& known = lengths_[static_cast<std::size_t>(label)];
    const bool broadcasts = label >= letter_count;
    if (known < 0 || (broadcasts && known == 1)) known = found;
    if (known == found || (broadcasts && found == 1)) return;
    if (broadcasts) refuse("the lengths ", known, " and ", found, " under '...' do not broadcast");
    refuse("label '", letter(label), "' has the lengths ", known, " and ", found);
  }

  Index ellipsis_rank() const { return std::popcount(seen_ >> letter_count); }

  Labels implied_output() const {
    return parse("...", ellipsis_rank()) + labels_in(all_axes(letter_count), seen_ & ~repeated_);
  }

  Labels given_output(std::string_view subscript) const {
    const Labels labels = parse(subscript, ellipsis_rank());
    for (const Index label : labels) {
      if (!(seen_ & label_bit(label))) refuse("the output label '", letter(label), "' is in no operand");
      if (std::ranges::count(labels, label) > 1) refuse("the output label '", letter(label), "' is repeated");
    }
    return labels;
  }

  std::string_view spec_;
  std::array<Index, label_count> lengths_;
  LabelSet seen_ = 0;
  LabelSet repeated_ = 0;
};

/// Takes the diagonals of repeated labels, and drops the axes that broadcast.
inline Term with_distinct_labels(const Contraction& contraction, const Term& term) {
  const Strides strides = row_major_strides(term.tensor.shape());
  Labels labels;
  Window window;
  for (Index axis = 0; axis < term.labels.size(); ++axis) {
    const Index label = term.labels[axis];
    if (term.tensor.shape()[axis] != contraction.length(label)) continue;
    const Index place = axis_labelled(labels, label);
    if (place == labels.size()) labels.push_back(label), window.strides.push_back(0);
    window.strides[place] += strides[axis];
  }
  window.shape = contraction.shape_of(labels);
  return labels.size() == term.labels.size() ? term : Term{read_window(term.tensor, window), labels};
}

inline Term summed_to(const Term& term, LabelSet kept) {
  Axes axes;
  for (const Index label : labels_in(term.labels, ~kept)) axes.push_back(axis_labelled(term.labels, label));
  return axes.empty() ? term : Term{sum(term.tensor, axes), labels_in(term.labels, kept)};
}

/// A term as `batch` axes and then a matrix, in whichever of the two orders spares a copy.
inline Tensor as_matrices(const Contraction& contraction, const Term& term, const Labels& batch, const Labels& rows,
                          const Labels& columns) {
  if (!rows.empty() && !columns.empty() && term.labels.back() == rows.back()) {
    return swap_axes(as_matrices(contraction, term, batch, columns, rows), -1, -2);
  }
  const Shape matrix{contraction.shape_of(rows).count(), contraction.shape_of(columns).count()};
  return reshape(term.in_order(batch + rows + columns), contraction.shape_of(batch) + matrix);
}

inline Term contract_pair(const Contraction& contraction, const Term& first, const Term& second, LabelSet kept) {
  const Term a = summed_to(first, kept | set_of(second.labels));
  const Term b = summed_to(second, kept | set_of(first.labels));
  const LabelSet shared = set_of(a.labels) & set_of(b.labels);
  const Labels batch = labels_in(a.labels, shared & kept);
  const Labels summed = labels_in(a.labels, shared & ~kept);
  const Labels rows = labels_in(a.labels, ~shared);
  const Labels columns = labels_in(b.labels, ~shared);

  if (rows.empty() && columns.empty() && !batch.empty()) {  // Many short sums are faster fused than as products.
    return summed_to({a.tensor * b.in_order(a.labels), a.labels}, kept);
  }
  const Labels labels = batch + rows + columns;
  const Shape shape = contraction.shape_of(labels);
  check_fits("einsum", shape, a.tensor.dtype());
  const Tensor left = as_matrices(contraction, a, batch, rows, summed);
  const Tensor right = as_matrices(contraction, b, batch, summed, columns);
  return {reshape(summed.empty() ? left * right : matmul(left, right), shape), labels};
}

/// Which two terms to contract next: found by trying every order for a few terms, and greedily for more.
class PairChooser {
 public:
  struct Choice {
    std::size_t first = 0;
    std::size_t second = 1;
    double cost = std::numeric_limits<double>::infinity();
  };

  /// `wanted` are the labels that outlive all the terms given to `choose`.
  PairChooser(const Contraction& contraction, LabelSet wanted) : contraction_(contraction), wanted_(wanted) {}

  LabelSet kept_after(const PoolVector<LabelSet>& sets, std::size_t first, std::size_t second) const {
    LabelSet kept = wanted_;
    for (std::size_t index = 0; index < sets.size(); ++index)
      kept |= index == first || index == second ? 0 : sets[index];
    return kept;
  }

  Choice choose(const PoolVector<LabelSet>& sets) const {
    Choice best;
    for (std::size_t second = 1; second < sets.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        if (const double found = cost(sets, first, second); found < best.cost) best = {first, second, found};
      }
    }
    return best;
  }

 private:
  static constexpr std::size_t most_searched = 5;

  /// All the multiply-adds from here on; or, greedily, how much the terms grow.
  double cost(const PoolVector<LabelSet>& sets, std::size_t first, std::size_t second) const {
    const auto size = [&](LabelSet set) { return contraction_.size_of(set); };
    const LabelSet both = sets[first] | sets[second];
    const LabelSet result = both & kept_after(sets, first, second);
    if (sets.size() > most_searched) return size(result) - size(sets[first]) - size(sets[second]);
    if (sets.size() == 2) return size(both);
    PoolVector<LabelSet> rest = sets;
    rest[first] = result;
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(second));
    return size(both) + choose(rest).cost;
  }

  const Contraction& contraction_;
  LabelSet wanted_;
};

/// Replaces two terms by their contraction. Only the last few are candidates, which bounds the search.
inline void contract_once(Contraction& contraction) {
  constexpr std::size_t most_candidates = 16;
  std::vector<Term>& terms = contraction.terms;
  const std::size_t skipped = terms.size() - std::min(terms.size(), most_candidates);
  LabelSet wanted = set_of(contraction.output);
  PoolVector<LabelSet> sets;
  for (std::size_t index = 0; index < skipped; ++index) wanted |= set_of(terms[index].labels);
  for (std::size_t index = skipped; index < terms.size(); ++index) sets.push_back(set_of(terms[index].labels));

  const PairChooser chooser(contraction, wanted);
  const PairChooser::Choice pair = chooser.choose(sets);
  Term& first = terms[skipped + pair.first];
  first = contract_pair(contraction, first, terms[skipped + pair.second],
                        chooser.kept_after(sets, pair.first, pair.second));
  terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(skipped + pair.second));
}

}  // namespace detail

TWILL_DECL Tensor einsum(std::string_view spec, Inputs operands) {
  detail::Contraction contraction(spec, operands);
  DType dtype = DType::boolean;
  for (const Tensor& operand : operands) dtype = promote(dtype, operand.dtype());
  for (detail::Term& term : contraction.terms) {
    term = with_distinct_labels(contraction, term);
    term.tensor = detail::for_accumulating(term.tensor, dtype);
  }
  while (contraction.terms.size() > 1) contract_once(contraction);
  const detail::Term last = summed_to(contraction.terms.front(), detail::set_of(contraction.output));
  return last.in_order(contraction.output).to(total_dtype(dtype));
}

}  // namespace twill
