// A stand-in for libamdhip64, whose cards keep memory and check every call, but compute nothing.
//
// HIP's own header declares these functions, so their signatures are the real ones. Where HIP leaves
// a choice, the least convenient is taken: no copy is made before its stream is waited for, locked
// pages have another address on the card, and a thread that has named no card gets the first.
#include <elf.h>
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#define REQUIRE(condition, error) \
  if (!(condition)) return error
#define ENTER std::lock_guard<std::mutex> guard(calls)

struct Copy {
  void* to;
  const void* from;
  size_t size;
};
struct ihipStream_t {
  int card;
  std::vector<Copy> copies;
};
struct ihipModuleSymbol_t {
  ihipModule_t* module;
};
struct ihipModule_t {
  int card;
  const char* image;  // not a copy, as in HIP
  std::string original;
  ihipModuleSymbol_t kernel;
  std::vector<void*> variables;
};

namespace {

constexpr size_t MEMORY = size_t{1} << 30, SHARED = 64 << 10;
constexpr int UNITS = 4, RESIDENT_THREADS = 1024;
constexpr uintptr_t MAPPED = uintptr_t{1} << 62;
const std::map<std::string, unsigned> MACHINES = {  // EF_AMDGPU_MACH, from LLVM's guide
    {"gfx90a", 0x3f}, {"gfx942", 0x4c}, {"gfx1100", 0x41}, {"gfx1201", 0x4e}};

struct Card {
  std::string architecture, uuid;
  int wavefront;
};
struct Range {
  size_t size;
  int card;
};
using Ranges = std::map<uintptr_t, Range>;

std::mutex calls;
thread_local int current = 0;
int version;
std::vector<Card> cards;
Ranges allocated, locked;
std::set<hipStream_t> streams;
std::set<hipModule_t> modules;
std::vector<uint64_t> last_launch;
bool kernels_raise;

uintptr_t number(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

const Range* holding(const Ranges& ranges, uintptr_t start, size_t size) {
  auto next = ranges.upper_bound(start);
  if (next == ranges.begin()) return nullptr;
  auto& [first, range] = *--next;
  return start + size <= first + range.size ? &range : nullptr;
}

bool is_on(int card, uintptr_t start, size_t size) {
  const Range* range = holding(allocated, start, size);
  return range && range->card == card;
}

bool is_card(int index) { return 0 <= index && index < int(cards.size()); }

size_t free_memory() {
  size_t left = MEMORY;
  for (auto& [start, range] : allocated) left -= range.card == current ? range.size : 0;
  return left;
}

void* allocate(size_t size) {
  void* memory = std::malloc(size);
  std::memset(memory, 0xA5, size);
  allocated[number(memory)] = {size, current};
  return memory;
}

void release(void* memory) {
  allocated.erase(number(memory));
  std::free(memory);
}

void drain(hipStream_t stream) {
  for (Copy& copy : stream->copies) std::memcpy(copy.to, copy.from, copy.size);
  stream->copies.clear();
}

const Elf64_Sym* find_symbol(const char* image, const std::string& name) {
  auto* header = reinterpret_cast<const Elf64_Ehdr*>(image);
  auto* sections = reinterpret_cast<const Elf64_Shdr*>(image + header->e_shoff);
  for (auto* section = sections; section < sections + header->e_shnum; ++section) {
    if (section->sh_type != SHT_DYNSYM) continue;
    auto* symbols = reinterpret_cast<const Elf64_Sym*>(image + section->sh_offset);
    const char* names = image + sections[section->sh_link].sh_offset;
    for (size_t at = 0; at < section->sh_size / sizeof *symbols; ++at)
      if (name == names + symbols[at].st_name && symbols[at].st_shndx != SHN_UNDEF)
        return &symbols[at];
  }
  return nullptr;
}

// The note of a code object is MessagePack with sorted keys, and describes one kernel here.
size_t value_at(std::string_view note, size_t at) {
  unsigned char tag = note[at];
  if (tag < 0x80) return tag;
  size_t value = 0;
  for (int k = 1; k <= 1 << (tag - 0xCC); ++k) value = value << 8 | uint8_t(note[at + k]);
  return value;
}

size_t fact(hipFunction_t kernel, std::string_view key) {
  std::string_view note = kernel->module->original;
  return value_at(note, note.find(key, note.find("amdhsa.kernels")) + key.size());
}

hipError_t check_kernel(hipFunction_t kernel) {
  for (hipModule_t module : modules) {
    if (kernel != &module->kernel) continue;
    REQUIRE(module->card == current, hipErrorInvalidDevice);
    bool is_intact = !std::memcmp(module->image, module->original.data(), module->original.size());
    REQUIRE(is_intact, hipErrorInvalidImage);
    REQUIRE(int(fact(kernel, ".wavefront_size")) == cards[current].wavefront, hipErrorInvalidImage);
    return hipSuccess;
  }
  return hipErrorInvalidHandle;
}

hipError_t launch(hipFunction_t kernel, dim3 grid, dim3 block, unsigned shared, hipStream_t stream,
                  void** arguments, bool together) {
  if (hipError_t error = check_kernel(kernel)) return error;
  REQUIRE(streams.count(stream) && stream->card == current, hipErrorInvalidHandle);
  size_t blocks = grid.x * grid.y * grid.z, threads = block.x * block.y * block.z;
  REQUIRE(blocks && threads && arguments, hipErrorInvalidValue);
  REQUIRE(threads <= fact(kernel, ".max_flat_workgroup_size"), hipErrorLaunchFailure);
  REQUIRE(shared + fact(kernel, ".group_segment_fixed_size") <= SHARED, hipErrorInvalidValue);
  REQUIRE(!together || blocks <= UNITS * (RESIDENT_THREADS / threads),
          hipErrorCooperativeLaunchTooLarge);

  last_launch = {together, blocks, threads, shared};
  std::string_view note = kernel->module->original, key = ".value_kind";
  for (size_t at = note.find(key); at != note.npos; at = note.find(key, at + 1)) {
    std::string_view kind = note.substr(at + key.size() + 1);
    if (!kind.starts_with("by_value") && !kind.starts_with("global_buffer")) break;  // hidden
    REQUIRE(value_at(note, note.rfind(".size", at) + 5) == 8, hipErrorInvalidValue);
    uint64_t word = *static_cast<uint64_t*>(*arguments++);
    bool is_reachable = !word || is_on(current, word, 0) || holding(locked, word ^ MAPPED, 1);
    REQUIRE(kind.starts_with("by_value") || is_reachable, hipErrorIllegalAddress);
    last_launch.push_back(word);
  }
  static const int32_t raised = 1;
  void* first_argument = reinterpret_cast<void*>(last_launch[4] ^ MAPPED);
  if (kernels_raise) stream->copies.push_back({first_argument, &raised, sizeof raised});
  return hipSuccess;
}

hipError_t copy(void* to, const void* from, size_t size, hipStream_t stream, const void* on_card) {
  REQUIRE(streams.count(stream), hipErrorInvalidHandle);
  REQUIRE(to && from && is_on(stream->card, number(on_card), size), hipErrorInvalidValue);
  stream->copies.push_back({to, from, size});
  return hipSuccess;
}

}  // namespace

extern "C" {

// What tests set and ask.

void stand_in_reset(int new_version) {
  version = new_version, kernels_raise = false, current = 0;
  cards.clear(), allocated.clear(), locked.clear(), streams.clear(), modules.clear();
}

void stand_in_add_card(const char* architecture, int wavefront, const char* uuid) {
  cards.push_back({architecture, uuid, wavefront});
}

void stand_in_let_kernels_raise() { kernels_raise = true; }

int stand_in_held() { return allocated.size() + locked.size() + streams.size() + modules.size(); }

// Whether its blocks ran together, its blocks, threads and shared bytes, and then its arguments.
int stand_in_last_launch(uint64_t* words) {
  std::memcpy(words, last_launch.data(), last_launch.size() * sizeof *words);
  return last_launch.size();
}

}  // extern "C"

const char* hipGetErrorName(hipError_t error) {
#define NAME(each) \
  if (error == each) return #each;
  NAME(hipErrorInvalidValue) NAME(hipErrorOutOfMemory) NAME(hipErrorNoDevice)
  NAME(hipErrorInvalidDevice) NAME(hipErrorInvalidImage) NAME(hipErrorNoBinaryForGpu)
  NAME(hipErrorInvalidHandle) NAME(hipErrorNotFound) NAME(hipErrorIllegalAddress)
  NAME(hipErrorLaunchFailure) NAME(hipErrorCooperativeLaunchTooLarge)
  NAME(hipErrorHostMemoryAlreadyRegistered) NAME(hipErrorHostMemoryNotRegistered)
  return "hipErrorUnknown";
}

hipError_t hipRuntimeGetVersion(int* result) {
  *result = version;
  return hipSuccess;
}

hipError_t hipGetDeviceCount(int* count) {
  *count = cards.size();
  return cards.empty() ? hipErrorNoDevice : hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* has, int index) {  // the header renames both
  REQUIRE(is_card(index), hipErrorInvalidDevice);
  std::memset(has, 0x5A, sizeof *has);  // so that a wrong offset reads nonsense
  std::snprintf(has->name, sizeof has->name, "Stand-in %d", index);
  std::strcpy(has->gcnArchName, cards[index].architecture.c_str());
  std::strncpy(has->uuid.bytes, cards[index].uuid.c_str(), sizeof has->uuid.bytes);
  has->totalGlobalMem = MEMORY, has->sharedMemPerBlock = SHARED, has->cooperativeLaunch = 1;
  has->warpSize = cards[index].wavefront, has->multiProcessorCount = UNITS;
  return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char* text, int size, int index) {
  REQUIRE(is_card(index), hipErrorInvalidDevice);
  REQUIRE(size > 12, hipErrorInvalidValue);
  std::snprintf(text, size, "0001:%02x:02.0", 0xc1 + index);
  return hipSuccess;
}

hipError_t hipSetDevice(int index) {
  REQUIRE(is_card(index), hipErrorInvalidDevice);
  current = index;
  return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  ENTER;
  REQUIRE(flags == hipStreamNonBlocking, hipErrorInvalidValue);
  streams.insert(*stream = new ihipStream_t{current, {}});
  return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  ENTER;
  REQUIRE(streams.count(stream), hipErrorInvalidHandle);
  drain(stream);
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  ENTER;
  REQUIRE(streams.erase(stream), hipErrorInvalidHandle);
  delete stream;
  return hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  ENTER;
  auto* header = static_cast<const Elf64_Ehdr*>(image);
  REQUIRE(!std::memcmp(header->e_ident, ELFMAG, SELFMAG), hipErrorInvalidImage);
  REQUIRE(header->e_machine == EM_AMDGPU && header->e_type == ET_DYN, hipErrorInvalidImage);
  std::string& name = cards[current].architecture;
  unsigned xnack = header->e_flags >> 8 & 3, sramecc = header->e_flags >> 10 & 3;  // 1 is "any"
  bool suits = (header->e_flags & 0xff) == MACHINES.at(name.substr(0, name.find(':')));
  REQUIRE(suits && xnack <= 1 && sramecc <= 1, hipErrorNoBinaryForGpu);
  auto* bytes = static_cast<const char*>(image);
  size_t size = header->e_shoff + header->e_shnum * header->e_shentsize;
  modules.insert(*module = new ihipModule_t{current, bytes, {bytes, size}, {}, {}});
  (*module)->kernel.module = *module;
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t* kernel, hipModule_t module, const char* name) {
  ENTER;
  REQUIRE(modules.count(module), hipErrorInvalidHandle);
  REQUIRE(find_symbol(module->original.data(), name + std::string(".kd")), hipErrorNotFound);
  *kernel = &module->kernel;
  return hipSuccess;
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t* address, size_t* size, hipModule_t module,
                              const char* name) {
  ENTER;
  REQUIRE(address && size, hipErrorInvalidValue);  // as in HIP 6.0
  REQUIRE(modules.count(module) && module->card == current, hipErrorInvalidHandle);
  const Elf64_Sym* symbol = find_symbol(module->original.data(), name);
  REQUIRE(symbol && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT, hipErrorNotFound);
  module->variables.push_back(*address = allocate(*size = symbol->st_size));
  return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  ENTER;
  REQUIRE(modules.erase(module), hipErrorInvalidHandle);
  for (void* variable : module->variables) release(variable);
  delete module;
  return hipSuccess;
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t kernel,
                                                              int threads, size_t shared) {
  ENTER;
  if (hipError_t error = check_kernel(kernel)) return error;
  REQUIRE(threads > 0 && shared <= SHARED, hipErrorInvalidValue);
  *blocks = RESIDENT_THREADS / threads;
  return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t kernel, unsigned gx, unsigned gy, unsigned gz,
                                 unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                 hipStream_t stream, void** arguments, void** extra) {
  ENTER;
  REQUIRE(!extra, hipErrorInvalidValue);
  return launch(kernel, {gx, gy, gz}, {bx, by, bz}, shared, stream, arguments, false);
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t kernel, unsigned gx, unsigned gy,
                                            unsigned gz, unsigned bx, unsigned by, unsigned bz,
                                            unsigned shared, hipStream_t stream, void** arguments) {
  ENTER;
  return launch(kernel, {gx, gy, gz}, {bx, by, bz}, shared, stream, arguments, true);
}

hipError_t hipMalloc(void** address, size_t size) {
  ENTER;
  REQUIRE(size <= free_memory(), hipErrorOutOfMemory);
  *address = allocate(size);
  return hipSuccess;
}

hipError_t hipFree(void* address) {
  ENTER;
  REQUIRE(allocated.count(number(address)), hipErrorInvalidValue);
  for (hipStream_t stream : streams) drain(stream);
  release(address);
  return hipSuccess;
}

hipError_t hipMemGetInfo(size_t* left, size_t* total) {
  ENTER;
  *left = free_memory(), *total = MEMORY;
  return hipSuccess;
}

#if HIP_VERSION_MAJOR < 7
using Uploaded = void*;
#else
using Uploaded = const void*;
#endif

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, Uploaded from, size_t size, hipStream_t stream) {
  ENTER;
  return copy(to, from, size, stream, to);
}

hipError_t hipMemcpyDtoHAsync(void* to, hipDeviceptr_t from, size_t size, hipStream_t stream) {
  ENTER;
  return copy(to, from, size, stream, from);
}

hipError_t hipHostRegister(void* host, size_t size, unsigned flags) {
  ENTER;
  REQUIRE(host && size && flags == hipHostRegisterMapped, hipErrorInvalidValue);
  REQUIRE(!holding(locked, number(host), 1), hipErrorHostMemoryAlreadyRegistered);
  locked[number(host)] = {size, current};
  return hipSuccess;
}

hipError_t hipHostUnregister(void* host) {
  ENTER;
  return locked.erase(number(host)) ? hipSuccess : hipErrorHostMemoryNotRegistered;
}

hipError_t hipHostGetDevicePointer(void** address, void* host, unsigned flags) {
  ENTER;
  REQUIRE(!flags && holding(locked, number(host), 1), hipErrorInvalidValue);
  *address = reinterpret_cast<void*>(number(host) ^ MAPPED);
  return hipSuccess;
}
