#pragma once

#include <functional>
#include <mutex>

#include "cloud/google_api.hpp"
#include "cloud/metrics.hpp"
#include "system/supervisor.hpp"

namespace slipway::sandbox {

// The real server behind Cloud Monitoring's PromQL API. It starts, empty, at the first query, so
// that a sandbox that is never asked does not pay for it. Safe from any thread.
class Prometheus {
 public:
  // `take_samples` gives all that were recorded since it was last called.
  Prometheus(Path program, Path folder, Supervisor& supervisor,
             std::function<Samples()> take_samples);

  // `method` is "query" or "query_range". It sees every sample recorded so far.
  GoogleReply ask(const std::string& method, const Json& parameters);

  // Hands over the new samples, if it has been started.
  void feed();

 private:
  void start();

  const Path program_;
  const Path folder_;
  Supervisor& supervisor_;
  const std::function<Samples()> take_samples_;
  std::mutex mutex_;
  bool started_ = false;
};

}  // namespace slipway::sandbox
