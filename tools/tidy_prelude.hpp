// What nearly every file includes. tools/tidy.py has it parsed once, for all of them.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <ranges>
#include <regex>
#include <set>
#include <string>
#include <thread>
#include <variant>
#include <vector>

// Never called: the templates that it needs are then instantiated once too.
inline bool use_common_templates(const std::string& text) {
  nlohmann::json json = {{"parsed", nlohmann::json::parse(text)}};
  return std::regex_match(json.dump(), std::regex(fmt::format("{}", json.value("key", ""))));
}
