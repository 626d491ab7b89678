// Memory for native code. A page is writable until its code is in it, and executable only after that.
#pragma once

#include <asmjit/x86.h>
#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <span>
#include <string_view>
#include <vector>

#include "twill/support/error.hpp"

namespace twill::jit {

namespace x86 = asmjit::x86;

inline const asmjit::CpuFeatures::X86& processor() { return asmjit::CpuInfo::host().features().x86(); }

// The modes of roundsd, with its exception masked.
inline constexpr int round_down = 9;
inline constexpr int round_up = 10;
inline constexpr int round_to_zero = 11;

/// TWILL_JIT, which is "0" to forbid native code.
inline std::string_view setting() {
  const char* variable = std::getenv("TWILL_JIT");
  return variable != nullptr ? variable : "";
}

/// An assembler for this processor, which throws where asmjit would return a code.
class Assembly : private asmjit::ErrorHandler {
 public:
  Assembly() {
    holder.init(asmjit::Environment::host());
    holder.setErrorHandler(this);
    holder.attach(&a);
  }

  asmjit::CodeHolder holder;
  x86::Assembler a;

 private:
  void handleError(asmjit::Error /*code*/, const char* message, asmjit::BaseEmitter* /*origin*/) override {
    fail("native code: ", message);
  }
};

class CodeSpace {
 public:
  CodeSpace() = default;
  CodeSpace(const CodeSpace&) = delete;
  CodeSpace& operator=(const CodeSpace&) = delete;

  ~CodeSpace() {
    for (const std::span<std::byte> mapping : mappings_) munmap(mapping.data(), mapping.size());
  }

  /// Gives the address of the code's first byte. The system may refuse, which is an Error.
  const std::byte* install(asmjit::CodeHolder& code) {
    code.flatten();
    code.resolveUnresolvedLinks();
    const std::size_t size = code.codeSize();
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) fail("native code: out of memory");
    mappings_.emplace_back(static_cast<std::byte*>(pages), size);
    code.relocateToBase(reinterpret_cast<std::uintptr_t>(pages));
    code.copyFlattenedData(pages, size);
    if (mprotect(pages, size, PROT_READ | PROT_EXEC) != 0) fail("native code: the system does not allow it");
    return mappings_.back().data();
  }

 private:
  std::vector<std::span<std::byte>> mappings_;
};

}  // namespace twill::jit
