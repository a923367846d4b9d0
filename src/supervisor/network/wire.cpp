#include "supervisor/network/wire.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "supervisor/network/fitting.hpp"
#include "supervisor/progress/reading.hpp"

namespace slipway::supervisor {
namespace wire {
namespace {

using Json = nlohmann::json;
using Names = std::array<std::string_view, 7>;

// In the order of each enum.
constexpr Names kinds = {"exit", "exception", "stopped", "stalled", "lost", "disruption"};
constexpr Names ends = {"none", "succeeded", "failed", "exhausted", "disrupted", "cut_off"};
constexpr Names phases = {"running", "finished", "failed", "stopping", "stopped", "stuck", "left"};
constexpr Names verbs = {"alone", "run", "stop", "rest", "exit"};
constexpr Names asks = {"join", "report", "watch", "stacks"};
constexpr Names requests = {"reply", "stacks", "end_lingering"};

// Marks a number that is left out while it is zero.
struct Sparse {};

// Each type lists its fields once, for a Writer or a Reader to visit.
void fields(Worker& it, auto& field) {
  field("job", it.job);
  field("index", it.index);
  field("container", it.container);
}

void fields(Failure& it, auto& field) {
  field("worker", it.worker);
  field("pod", it.pod);
  field("node", it.node);
  field("kind", it.kind, kinds);
  field("exit_code", it.exit_code);
  field("time", it.time);
  field("lines", it.lines);
}

void fields(Progress& it, auto& field) {
  field("last_progress", it.time);
  field("last_step", it.step);
}

void fields(Attempt& it, auto& field) {
  field("index", it.index);
  field("reruns", it.reruns, Sparse{});
  field("revision", it.revision, Sparse{});
  field("start", it.start);
  field("end", it.end);
  fields(it.progress, field);
  field("failure", it.failure);
  field("others", it.others);
  field("stacks", it.stacks);
}

void fields(Stall& it, auto& field) {
  field("since", it.since);
  field("summary", it.summary);
  field("worker", it.worker);
}

void fields(Idle& it, auto& field) {
  field("seconds", it.seconds);
  field("seen", it.seen);
}

void fields(Kept& it, auto& field) {
  field("since", it.since);
  field("seconds", it.seconds);
  field("exit_code", it.exit_code);
  field("revision", it.revision);
}

void fields(Report& it, auto& field) {
  int format = 1;
  field("format", format);
  field("pods", it.pods);
  field("is_formed", it.is_formed);
  field("restarts", it.restarts);
  field("reruns", it.reruns, Sparse{});
  field("asks_for", it.asks_for);
  field("stall", it.stall);
  field("idle", it.idle);
  field("kept", it.kept);
  field("end", it.end, ends);
  field("attempts", it.attempts);
}

void fields(Fault& it, auto& field) {
  field("failure", it.failure);
  field("code", it.code);
  field("certain_at", it.certain_at);
  field("is_guess", it.is_guess);
}

void fields(Identity& it, auto& field) {
  field("worker", it.worker);
  field("pod", it.pod);
  field("node", it.node);
}

void fields(Status& it, auto& field) {
  fields(it.identity, field);
  field("incarnation", it.identity.incarnation);
  field("generation", it.generation);
  field("group", it.group);
  field("attempt", it.attempt);
  field("phase", it.phase, phases);
  field("revision", it.revision, Sparse{});
  field("staged", it.staged, Sparse{});
  field("keep_seconds", it.keep_seconds);
  field("uses", it.uses, Sparse{});
  field("faults", it.faults);
  fields(it.progress, field);
  field("sent", it.sent);
}

void fields(Order& it, auto& field) {
  field("verb", it.verb, verbs);
  field("group", it.group);
  field("attempt", it.attempt);
  field("revision", it.revision, Sparse{});
  field("code", it.code);
  Report report = it.report ? *it.report : Report{};
  field("report", report);
  it.report = std::make_shared<const Report>(std::move(report));
}

void fields(Grant& it, auto& field) {
  field("restarts", it.restarts);
  field("left", it.left);
}

void fields(Greeting& it, auto& field) {
  field("secret", it.secret);
  field("ask", it.ask, asks);
  field("grant", it.grant);
}

void fields(Pulse& it, auto& field) {
  field("attempt", it.attempt);
  field("sample", it.sample);
  fields(it.progress, field);
  field("sent", it.sent);
  field("wants_reply", it.wants_reply);
}

void fields(StacksReply& it, auto& field) {
  field("stacks", it.stacks);
  field("problem", it.problem);
}

void fields(Request& it, auto& field) {
  field("kind", it.kind, requests);
  field("attempt", it.attempt);
  field("most_bytes", it.most_bytes);
}

void fields(TakenStacks& it, auto& field) {
  fields(it.identity, field);
  fields(it.reply, field);
}

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

// Leaves out whatever is absent or empty.
struct Writer {
  Json object = Json::object();

  static Json json_of(Time& time) {
    const std::time_t seconds = time.count() / 1000;
    std::tm day{};
    gmtime_r(&seconds, &day);
    std::array<char, 96> text{};
    std::snprintf(text.data(), text.size(), "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ",
                  day.tm_year + 1900, day.tm_mon + 1, day.tm_mday, day.tm_hour, day.tm_min,
                  day.tm_sec, static_cast<int>(time.count() % 1000));
    return text.data();
  }
  static Json json_of(progress::Sample& sample) { return progress::to_json(sample); }
  template <class T>
  static Json json_of(std::vector<T>& items) {
    Json list = Json::array();
    for (T& item : items) list.push_back(json_of(item));
    return list;
  }
  template <class T>
  static Json json_of(T& value) {
    if constexpr (Scalar<T>) {
      return value;
    } else {
      Writer writer;
      fields(value, writer);
      return std::move(writer.object);
    }
  }

  template <class T>
  void operator()(const char* name, T& value) {
    if constexpr (requires { value.empty(); }) {
      if (value.empty()) return;
    }
    object[name] = json_of(value);
  }
  template <class T>
  void operator()(const char* name, std::optional<T>& value) {
    if (value) (*this)(name, *value);
  }
  void operator()(const char* name, int& value, Sparse) {
    if (value != 0) (*this)(name, value);
  }
  template <class Enum>
  void operator()(const char* name, Enum& value, const Names& names) {
    const std::string_view word = names[static_cast<std::size_t>(value)];
    if (word != "none") object[name] = word;
  }
};

// Throws at a field of the wrong type. One that is missing keeps its default.
struct Reader {
  const Json& object;

  static void need(bool is_so) {
    if (!is_so) throw std::invalid_argument("malformed");
  }
  static void read(const Json& json, Time& time) {
    const std::string text = json.get<std::string>();
    need(text.size() == 24);
    const auto digits = [&](std::size_t at, std::size_t count) {
      const auto number = progress::leading_number(std::string_view(text).substr(at, count));
      need(number.has_value());
      return static_cast<int>(*number);
    };
    std::tm day{};
    day.tm_year = digits(0, 4) - 1900;
    day.tm_mon = digits(5, 2) - 1;
    day.tm_mday = digits(8, 2);
    day.tm_hour = digits(11, 2);
    day.tm_min = digits(14, 2);
    day.tm_sec = digits(17, 2);
    time = std::chrono::seconds(timegm(&day)) + Millis(digits(20, 3));
  }
  static void read(const Json& json, progress::Sample& sample) {
    sample = progress::sample_from(json);
  }
  template <class T>
  static void read(const Json& json, std::optional<T>& value) {
    read(json, value.emplace());
  }
  template <class T>
  static void read(const Json& json, std::vector<T>& items) {
    need(json.is_array());
    for (const Json& item : json) read(item, items.emplace_back());
  }
  template <class T>
  static void read(const Json& json, T& value) {
    if constexpr (Scalar<T>) {
      need(!json.is_number_float());
      value = json.get<T>();
    } else {
      need(json.is_object());
      Reader reader{json};
      fields(value, reader);
    }
  }

  template <class T>
  void operator()(const char* name, T& value) const {
    const auto found = object.find(name);
    if (found != object.end() && !found->is_null()) read(*found, value);
  }
  void operator()(const char* name, int& value, Sparse) const { (*this)(name, value); }
  template <class Enum>
  void operator()(const char* name, Enum& value, const Names& names) const {
    std::string word(names[0] == "none" ? names[0] : "");
    (*this)(name, word);
    const auto place = std::ranges::find(names, word) - names.begin();
    need(!word.empty() && place < std::ssize(names));
    value = static_cast<Enum>(place);
  }
};

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <class T>
std::string named(const char* name, T value) {
  Writer writer;
  writer(name, value);
  return text_of(writer.object);
}

template <class T>
std::optional<T> parsed(std::string_view line) {
  try {
    T value;
    Reader::read(Json::parse(line), value);
    return value;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

// Every kind of message between supervisors, of which a line has one.
struct Envelope {
  std::optional<Status> status;
  std::optional<Pulse> pulse;
  std::optional<StacksReply> stacks;
  std::optional<Order> order;
  std::optional<Request> request;
};

void fields(Envelope& it, auto& field) {
  field("status", it.status);
  field("pulse", it.pulse);
  field("stacks", it.stacks);
  field("order", it.order);
  field("request", it.request);
}

}  // namespace
}  // namespace wire

std::string line_of(const Greeting& greeting) {
  Greeting copy = greeting;
  return wire::text_of(wire::Writer::json_of(copy));
}

std::string line_of(const Report& report) {
  Report copy = report;
  return wire::text_of(wire::Writer::json_of(copy));
}

std::string line_of(const Upward& message) {
  if (const auto* status = std::get_if<Status>(&message)) return wire::named("status", *status);
  if (const auto* pulse = std::get_if<Pulse>(&message)) return wire::named("pulse", *pulse);
  return wire::named("stacks", std::get<StacksReply>(message));
}

std::string line_of(const Downward& message) {
  if (const auto* request = std::get_if<Request>(&message)) return wire::named("request", *request);
  Order order = std::get<Order>(message);
  // All that a worker does with the report is to put it in its termination message.
  order.report = std::make_shared<const Report>(cut_to_fit(*order.report, 4096));
  return wire::named("order", order);
}

std::string line_of(const std::vector<TakenStacks>& workers) {
  return wire::named("workers", workers);
}

std::optional<Greeting> greeting_in(std::string_view line) { return wire::parsed<Greeting>(line); }

std::optional<Upward> upward_in(std::string_view line) {
  auto envelope = wire::parsed<wire::Envelope>(line).value_or(wire::Envelope{});
  if (envelope.status && !envelope.status->identity.incarnation.empty()) return *envelope.status;
  if (envelope.pulse) return *envelope.pulse;
  if (envelope.stacks) return *envelope.stacks;
  return std::nullopt;
}

std::optional<Downward> downward_in(std::string_view line) {
  auto envelope = wire::parsed<wire::Envelope>(line).value_or(wire::Envelope{});
  if (envelope.order && !envelope.order->report->attempts.empty()) return *envelope.order;
  if (envelope.request) return *envelope.request;
  return std::nullopt;
}

}  // namespace slipway::supervisor
