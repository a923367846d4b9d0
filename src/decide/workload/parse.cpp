#include "decide/workload/parse.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/unique.hpp"
#include "decide/workload/shell.hpp"

namespace slipway::workload {
namespace {

bool is_object_name(std::string_view text) { return is_lower_word(text, "-.", 253); }

bool is_label_key(std::string_view key) {
  const auto slash = key.find('/');
  return is_lower_word(lower_case(key.substr(slash + 1)), "-_.", 63) &&
         (slash == std::string_view::npos || is_object_name(key.substr(0, slash)));
}

// What precedes and what follows the first separator; the second is empty if there is none.
std::pair<std::string, std::string> halves(const std::string& text, char separator) {
  const auto at = text.find(separator);
  return {text.substr(0, at), at == std::string::npos ? "" : text.substr(at + 1)};
}

}  // namespace

std::vector<Variable> parse_variables(const std::vector<std::string>& assignments) {
  std::vector<Variable> variables;
  std::map<std::string, std::size_t> places;
  for (const auto& text : assignments) {
    const auto [name, value] = halves(text, '=');
    if (!text.contains('=') || !is_variable_name(name)) {
      throw bad_flag("env", name.substr(0, 40),
                     "the form is NAME=VALUE, with a name of letters, digits and underscores",
                     "write it as, for example, --env STEPS=100");
    }
    if (!is_utf8(value)) {
      throw usage_error(fmt::format("the value of {} is not UTF-8 text", name),
                        "Kubernetes cannot carry other bytes",
                        "encode them, with base64 for example");
    }
    const auto [place, is_new] = places.emplace(name, variables.size());
    if (is_new) variables.push_back({name});
    variables[place->second].value = value;
  }
  return variables;
}

std::vector<SecretVariable> parse_secret_variables(const std::vector<std::string>& assignments) {
  std::vector<SecretVariable> variables;
  for (const auto& text : assignments) {
    const auto [name, source] = halves(text, '=');
    const auto [secret, key] = halves(source, ':');
    if (!is_variable_name(name) || !is_object_name(secret)) {
      // What follows the sign may be the secret itself, typed by mistake.
      throw bad_flag("secret-env", name.substr(0, 40),
                     "the form is NAME=SECRET:KEY, where SECRET names a Kubernetes Secret",
                     "write it as, for example, --secret-env HF_TOKEN=hugging-face:token");
    }
    variables.push_back({name, secret, key.empty() ? name : key});
  }
  keep_last_of_each(variables, &SecretVariable::name);
  return variables;
}

std::set<int> parse_exit_codes(const std::string& list) {
  std::set<int> codes;
  for (const auto& item : split(list, ',')) {
    const auto dash = item.find('-');
    const auto first = parse_integer(trim(item.substr(0, dash))).value_or(0);
    const auto last = parse_integer(trim(item.substr(dash + 1))).value_or(0);
    if (first < 1 || last < first || last > 255) {
      throw usage_error(fmt::format("cannot use \"{}\" in --restart-on-exit-codes", item),
                        "it must be a code from 1 to 255, or a range of them",
                        "give a list such as 1,5-9");
    }
    for (auto code = first; code <= last; ++code) codes.insert(static_cast<int>(code));
  }
  return codes;
}

std::optional<std::int64_t> parse_seconds(const std::string& text) {
  const auto duration = parse_duration(parse_integer(text) ? text + "s" : text);
  if (!duration || *duration < 0s || *duration > 24h * 365) return std::nullopt;
  return std::chrono::ceil<std::chrono::seconds>(*duration).count();
}

std::string parse_hang_timeout(const std::string& text) {
  if (text == "auto") return text;
  const std::int64_t seconds = parse_seconds(text).value_or(0);
  return seconds > 0 ? std::to_string(seconds) : "";
}

StringMap parse_labels(const std::string& flag, const std::vector<std::string>& assignments) {
  StringMap labels;
  for (const auto& text : assignments) {
    const auto [key, value] = halves(text, '=');
    if (!is_label_key(key) || !(value.empty() || is_lower_word(lower_case(value), "-_.", 63))) {
      throw bad_flag(flag, text,
                     "a key and a value are each up to 63 letters, digits and inner - _ or .",
                     fmt::format("write it as, for example, --{} team=vision", flag));
    }
    labels[key] = value;
  }
  return labels;
}

Mount parse_mount_source(const std::string& source, const std::string& text) {
  const bool is_bucket = source.starts_with("gs://");
  Mount mount{.name = source.substr(is_bucket ? 5 : 0)};
  const auto [head, rest] = halves(mount.name, '/');
  if (is_bucket) {
    mount.source = Mount::Source::bucket;
    // The folder goes into a list of options.
    if (is_lower_word(head, "-_.", 222) && !rest.contains(',')) return mount;
    throw usage_error(fmt::format("cannot mount \"{}\"", text),
                      "that is no bucket's name, or its folder has a comma", "check --mount");
  }
  if (mount.name.starts_with('/')) {
    mount.source = Mount::Source::host_path;
  } else if (head == "secret" || head == "configmap") {
    mount.source = head == "secret" ? Mount::Source::secret : Mount::Source::config_map;
    mount.name = object_name(head, rest);
  } else if (source.contains("://")) {
    throw usage_error(fmt::format("cannot mount \"{}\"", text),
                      "slipway cannot mount that kind of address",
                      "give one of the sources that --help lists for --mount, such as gs://BUCKET");
  } else {
    object_name("claim", mount.name);
  }
  return mount;
}

Mount parse_mount(const std::string& text) {
  const std::string what = fmt::format("cannot mount \"{}\"", text);
  const std::string scheme = text.starts_with("gs://") ? "gs://" : "";
  const auto parts = split(text.substr(scheme.size()), ':');
  const std::string mode = parts.size() == 3 ? parts[2] : "ro";
  if (parts.size() < 2 || parts.size() > 3 || !parts[1].starts_with('/') ||
      parts[1].find_first_not_of('/') == std::string::npos || (mode != "ro" && mode != "rw")) {
    throw usage_error(what, "the form is SOURCE:/FOLDER, or that and :ro or :rw",
                      "write it as, for example, --mount gs://my-bucket:/data:rw");
  }
  Mount mount = parse_mount_source(scheme + parts[0], text);
  mount.path = parts[1];
  mount.is_read_only = mode == "ro";
  if (!mount.is_read_only && !mount.can_be_written())
    throw usage_error(what, "its files cannot be written", "leave :rw out");
  return mount;
}

std::string object_name(const std::string& what, const std::string& text) {
  if (is_object_name(text)) return text;
  throw usage_error(fmt::format("\"{}\" is not a valid {} name", text.substr(0, 80), what),
                    "only lower-case letters, digits, and inner hyphens and dots are allowed",
                    "check the name");
}

}  // namespace slipway::workload
