#include "ptxres/support/platform/system.h"

#include <csignal>
#include <semaphore.h>
#include <thread>

namespace ptxres {
namespace {

/// How the signal handler, which may do almost nothing, wakes the thread that cleans up.
struct Interruption {
  sem_t arrived;
  volatile std::sig_atomic_t signal;
};

Interruption& interruption() {
  static Interruption state{};
  return state;
}

void on_signal(int signal) {
  interruption().signal = signal;
  sem_post(&interruption().arrived);
}

} // namespace

void watch_for_interruption(std::function<void()> clean_up) {
  sem_init(&interruption().arrived, 0, 0);
  std::thread([clean_up = std::move(clean_up)] {
    while (sem_wait(&interruption().arrived) != 0) {
    }
    clean_up();
    static_cast<void>(std::signal(interruption().signal, SIG_DFL));
    static_cast<void>(std::raise(interruption().signal));
  }).detach();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, on_signal) == SIG_IGN) {
      static_cast<void>(std::signal(signal, SIG_IGN)); // As under nohup.
    }
  }
}

} // namespace ptxres
