// Prints what the compiler knows of declarations, in the words of `describe` in __init__.py.
#include <cstddef>
#include <cstdio>
#include <string>
#include <type_traits>
#include <typeinfo>

template <class Qualified>
std::string kind() {
  using T = std::remove_cv_t<Qualified>;
  std::string size = std::to_string(sizeof(T));
  if constexpr (std::is_enum_v<T>) {
    return kind<std::underlying_type_t<T>>();
  } else if constexpr (std::is_pointer_v<T>) {
    using Target = std::remove_cv_t<std::remove_pointer_t<T>>;
    if constexpr (!requires { sizeof(Target); }) {
      return "*";  // a handle, or any memory
    } else if constexpr (std::is_class_v<Target>) {
      std::string name = typeid(Target).name();
      return "*" + name.substr(name.find_first_not_of("0123456789"));
    } else {
      return "*" + kind<Target>();
    }
  } else if constexpr (std::is_same_v<T, char>) {
    return "char";
  } else if constexpr (std::is_floating_point_v<T>) {
    return "float" + size;
  } else if constexpr (std::is_integral_v<T> || std::is_union_v<T>) {  // a union of bit fields
    return (std::is_signed_v<T> ? "int" : "uint") + size;
  } else {
    return "bytes" + size;
  }
}

template <class Result, class... Parameters>
std::string signature(Result (*)(Parameters...)) {
  return (kind<Result>() + ... + (" " + kind<Parameters>()));
}

#define SAY(name, text) std::printf("%s=%s\n", name, std::string(text).c_str());
#define FUNCTION(name) SAY(#name, signature(decltype(&name){}))
#define CONSTANT(name) SAY(#name, std::to_string(name))
#define STRUCTURE(name) SAY(#name, std::to_string(sizeof(name)))
#define MEMBER(name, member) \
  SAY(#name "." #member, std::to_string(offsetof(name, member)) + " " + kind<decltype(name::member)>())
