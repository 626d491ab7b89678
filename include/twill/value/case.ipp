#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

#include "twill/support/shared_instance.hpp"
#include "twill/value/case.hpp"

namespace twill {

namespace detail {

class CaseNames {
 public:
  CaseNames() {
    for (const char* predefined : {"None", "Some", "Ok", "Err"}) id(predefined);
  }

  CaseId id(std::string_view name) {
    const std::lock_guard lock(mutex);
    if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
    const auto fresh = static_cast<CaseId>(names_.size());
    return ids_[names_.emplace_back(name)] = fresh;
  }

  std::string_view name(CaseId id) {
    const std::lock_guard lock(mutex);
    return names_[static_cast<std::size_t>(id)];
  }

  std::mutex mutex;

 private:
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, CaseId> ids_;
};

}  // namespace detail

TWILL_DECL CaseId case_named(std::string_view name) { return shared_instance<detail::CaseNames>().id(name); }
TWILL_DECL std::string_view case_name(CaseId id) { return shared_instance<detail::CaseNames>().name(id); }

}  // namespace twill
