#include "io/http/driver.hpp"

#include <utility>

namespace slipway::http {

Driver::~Driver() {
  stopping_ = true;
  curl_multi_wakeup(multi_);
  thread_.join();
  run_tasks();
  for (Handshake& handshake : handshakes_) release(handshake.transfer);
  handshakes_.clear();
  curl_multi_cleanup(multi_);
}

void Driver::start(Transfer& transfer) {
  post([this, &transfer] { add(transfer); });
}

void Driver::shake_hands(Request request) {
  post([this, request = std::move(request)] {
    Transfer& transfer = handshakes_.emplace_back(request).transfer;
    // This ends the transfer just before its request, and an HTTP/2 connection stays open.
    const auto stop = +[](void*, char*, char*, int, int) { return int{CURL_PREREQFUNC_ABORT}; };
    curl_easy_setopt(transfer.handle(), CURLOPT_PREREQFUNCTION, stop);
    add(transfer);
  });
}

void Driver::resume(Transfer& transfer) {
  post([this, resumed = &transfer] {
    if (active_.contains(resumed)) curl_easy_pause(resumed->handle(), CURLPAUSE_CONT);
  });
}

void Driver::end(Transfer& transfer, std::function<void()> destroy) {
  post([this, &transfer, destroy = std::move(destroy)] {
    release(transfer);
    destroy();
  });
}

void Driver::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (tasks_.size() == 1) curl_multi_wakeup(multi_);
}

void Driver::add(Transfer& transfer) {
  active_.insert(&transfer);
  curl_multi_add_handle(multi_, transfer.handle());
}

void Driver::release(Transfer& transfer) {
  if (active_.erase(&transfer) > 0) curl_multi_remove_handle(multi_, transfer.handle());
}

void Driver::run_tasks() {
  std::unique_lock lock(mutex_);
  const auto tasks = std::exchange(tasks_, {});
  lock.unlock();
  for (const auto& task : tasks) task();
}

void Driver::run() {
  while (!stopping_) {
    run_tasks();
    int count = 0;
    curl_multi_perform(multi_, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      Transfer* transfer = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
      const CURLcode code = message->data.result;
      release(*transfer);
      transfer->finish(code);
    }
    curl_multi_poll(multi_, nullptr, 0, 1000, nullptr);
  }
}

}  // namespace slipway::http
