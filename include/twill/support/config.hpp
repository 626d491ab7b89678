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

#define TWILL_INLINE [[gnu::always_inline]] inline
