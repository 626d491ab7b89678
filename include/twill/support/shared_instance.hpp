// What the threads of a process share.
#pragma once

#include <pthread.h>

namespace twill {

/// The one T, which has a `mutex`. It is never destroyed, since a thread may outlive `main`. A fork waits for the
/// mutex, since the child would lack the thread that is to unlock it.
template <class T>
T& shared_instance() {
  static T* const instance = [] {
    static T* const made = new T;
    const auto unlock = [] { made->mutex.unlock(); };
    pthread_atfork([] { made->mutex.lock(); }, unlock, unlock);
    return made;
  }();
  return *instance;
}

}  // namespace twill
