// Memory for native code. A page is writable only while code is put in it, and is not executable then.
#pragma once

#include <asmjit/x86.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <span>
#include <string_view>
#include <utility>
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
    a.addEncodingOptions(asmjit::EncodingOptions::kOptimizedAlign);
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
  /// Code that shares pages is kinder to the caches, but cannot run while more is installed.
  enum class Pages : bool { Own, Shared };

  explicit CodeSpace(Pages pages = Pages::Own) : least_mapping_(pages == Pages::Shared ? 64 * page : 0) {}
  CodeSpace(const CodeSpace&) = delete;
  CodeSpace& operator=(const CodeSpace&) = delete;

  ~CodeSpace() {
    for (const std::span<std::byte> mapping : mappings_) munmap(mapping.data(), mapping.size());
  }

  /// Gives the address of the code's first byte. The system may refuse, which is an Error.
  const std::byte* install(asmjit::CodeHolder& code) {
    code.flatten();
    code.resolveUnresolvedLinks();
    const std::span<std::byte> room = take(asmjit::Support::alignUp(code.codeSize(), cache_line));
    code.relocateToBase(reinterpret_cast<std::uintptr_t>(room.data()));
    if (offset_in_page(room) != 0) {
      protect(room, PROT_READ | PROT_EXEC);  // A refusal must come while the earlier code on the page can still run.
      protect(room, PROT_READ | PROT_WRITE);
    }
    code.copyFlattenedData(room.data(), room.size());
    protect(room, PROT_READ | PROT_EXEC);
    return room.data();
  }

 private:
  static constexpr std::size_t page = 4096;
  static constexpr std::size_t cache_line = 64;

  std::span<std::byte> take(std::size_t size) {
    if (size > unused_.size()) {
      const std::size_t length = std::max(size, least_mapping_);
      void* pages = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (pages == MAP_FAILED) fail("native code: out of memory");
      unused_ = mappings_.emplace_back(static_cast<std::byte*>(pages), length);
    }
    return std::exchange(unused_, unused_.subspan(size)).first(size);
  }

  static std::size_t offset_in_page(std::span<std::byte> room) {
    return reinterpret_cast<std::uintptr_t>(room.data()) % page;
  }

  static void protect(std::span<std::byte> room, int access) {
    const std::size_t before = offset_in_page(room);
    if (mprotect(room.data() - before, before + room.size(), access) != 0) {
      fail("native code: the system does not allow it");
    }
  }

  std::size_t least_mapping_;
  std::span<std::byte> unused_;
  std::vector<std::span<std::byte>> mappings_;
};

}  // namespace twill::jit
