// A stored record lists its JSON keys once, in an overload of `list_keys`. That one list both
// writes and reads it, so no key can be written and then forgotten.
#pragma once

#include <nlohmann/json.hpp>

#include "reference/core/text.h"

namespace dnnfuzz {

using Json = nlohmann::ordered_json;

class Keys {
 public:
  /// One of the two is null.
  Keys(const Json* source, Json* target) : source_(source), target_(target) {}

  /// The document that is being read, or null.
  [[nodiscard]] const Json* source() const { return source_; }

  void operator()(const char* key, auto& value) {
    if (source_ != nullptr) source_->at(key).get_to(value);
    derived(key, value);
  }
  /// An enumerator, by its name.
  template <class Enum>
  void operator()(const char* key, Enum& value, const Words& names) {
    std::string word = names.at(static_cast<size_t>(value));
    (*this)(key, word);
    if (source_ != nullptr) value = static_cast<Enum>(find_word(key, word, names));
  }
  /// A key that older stores lack. There the value stays as it is.
  void optional(const char* key, auto&... value) {
    if (source_ == nullptr || source_->contains(key)) (*this)(key, value...);
  }
  /// A key that is only written, since it follows from others.
  void derived(const char* key, const auto& value) {
    if (target_ != nullptr) (*target_)[key] = value;
  }

 private:
  const Json* source_;
  Json* target_;
};

template <class T>
concept Record = requires(Keys& keys, T& record) { list_keys(keys, record); };

template <Record T>
void to_json(Json& document, T record) {
  Keys keys(nullptr, &document);
  list_keys(keys, record);
}

template <Record T>
void from_json(const Json& document, T& record) {
  Keys keys(&document, nullptr);
  list_keys(keys, record);
}

}  // namespace dnnfuzz
