// Whether a thread keeps the large blocks that it frees.
#pragma once

namespace twill::memory {

/// Turn it off while freeing another thread's blocks: a thread that only receives would otherwise pile them up.
inline constinit thread_local bool keeps_spares = true;

}  // namespace twill::memory
