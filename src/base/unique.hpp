#pragma once

#include <algorithm>
#include <functional>
#include <set>
#include <type_traits>
#include <vector>

// For lists as long as a user likes, on which `push_unique` would take quadratic time.
namespace slipway {

// Of the items that have one key, only the first stays.
template <class T, class Key = std::identity>
void keep_first_of_each(std::vector<T>& items, const Key& key = {}) {
  std::set<std::remove_cvref_t<std::invoke_result_t<Key, const T&>>> seen;
  std::vector<T> kept;
  for (T& item : items) {
    if (seen.insert(std::invoke(key, item)).second) kept.push_back(std::move(item));
  }
  items = std::move(kept);
}

// Only the last stays, in its own place.
template <class T, class Key = std::identity>
void keep_last_of_each(std::vector<T>& items, const Key& key = {}) {
  std::ranges::reverse(items);
  keep_first_of_each(items, key);
  std::ranges::reverse(items);
}

}  // namespace slipway
