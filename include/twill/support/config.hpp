// How the library is compiled.
//
// A header `x.hpp` declares, and `x.ipp` beside it holds the definitions that need not be inlined. Used header-only,
// <twill/twill.hpp> includes those too. With TWILL_COMPILED, each area's file in src/ compiles them once.
#pragma once

#ifdef TWILL_COMPILED
#define TWILL_DECL
#else
#define TWILL_DECL inline
#endif

// Forced inlining multiplies the time that a sanitized or unoptimised build takes, and the size of its stack frames.
#if defined(TWILL_SYSTEM_ALLOCATOR) || defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__)
#define TWILL_INLINE inline
#else
#define TWILL_INLINE [[gnu::always_inline]] inline
#endif

// Header-only, each program waits for all of it to be compiled. So it does without copies of code that gain little.
#ifdef TWILL_COMPILED
#define TWILL_HEADER_ONLY 0
#define TWILL_INLINE_IF_COMPILED TWILL_INLINE
#else
#define TWILL_HEADER_ONLY 1
#define TWILL_INLINE_IF_COMPILED inline
#endif
