#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

#include "twill/value/case.hpp"

namespace twill {

namespace detail {

class CaseNames {
 public:
  static CaseNames& instance() {
    static auto* names = new CaseNames;  // Never destroyed, since a thread may outlive `main`.
    return *names;
  }

  CaseId id(std::string_view name) {
    const std::lock_guard lock(mutex_);
    if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
    const auto fresh = static_cast<CaseId>(names_.size());
    return ids_[names_.emplace_back(name)] = fresh;
  }

  std::string_view name(CaseId id) {
    const std::lock_guard lock(mutex_);
    return names_[static_cast<std::size_t>(id)];
  }

 private:
  CaseNames() {
    for (const char* predefined : {"None", "Some", "Ok", "Err"}) id(predefined);
  }

  std::mutex mutex_;
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, CaseId> ids_;
};

}  // namespace detail

TWILL_DECL CaseId case_named(std::string_view name) { return detail::CaseNames::instance().id(name); }
TWILL_DECL std::string_view case_name(CaseId id) { return detail::CaseNames::instance().name(id); }

}  // namespace twill
