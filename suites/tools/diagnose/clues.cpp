#include "suites/tools/diagnose/clues.h"

#include <fmt/core.h>

#include <deque>

#include "generators/import/regex.h"

namespace dnnfuzz::diagnose {
namespace {

using paste::Regex;

constexpr size_t longest_quote = 200;
constexpr size_t longest_message = 2000;
constexpr int64_t scarce_bytes = int64_t{512} << 20;

struct Row {
  std::string_view id;
  Weight weight;
  const char* source;
  const char* cause;  ///< {0} and {1} are the pattern's groups
  const char* cure;
};

constexpr const char* free_memory =
    "Use a smaller batch, or a GPU that nothing else holds. TensorFlow takes all memory at its "
    "start "
    "unless TF_FORCE_GPU_ALLOW_GROWTH=true, and JAX most of it unless "
    "XLA_PYTHON_CLIENT_PREALLOCATE=false.";
constexpr const char* keep_one_copy =
    "Keep one cuDNN in reach: unset LD_LIBRARY_PATH, or remove the system's copy, or install one "
    "version again, whole.";

const std::vector<Row>& causes() {
  using enum Weight;
  static const std::vector<Row> rows{
      {"older-library", cause,
       R"(Loaded runtime CuDNN library: ([\d.]+).{0,60}compiled with:? ([\d.]*\d))",
       "The framework was built for cuDNN {1}, but {0} comes first on the library path.",
       "Install cuDNN {1} or a later one of the same major version, and take the other off the "
       "path."},
      {"older-library", cause,
       R"(compiled +against \(([\d, ]+)\) but found runtime version \(([\d, ]+)\))",
       "PyTorch was built for cuDNN ({0}), but ({1}) comes first on the library path.",
       keep_one_copy},
      {"old-nvrtc", cause, R"(libnvrtc\S*: undefined symbol: (\w+))",
       "The NVRTC that the loader finds first is of an old CUDA: it lacks {0}.",
       "Take the old toolkit out of LD_LIBRARY_PATH."},
      {"mixed-parts", cause,
       R"(SUBLIBRARY_VERSION_MISMATCH|CUDNN_STATUS_VERSION_MISMATCH|libcudnn\S*: undefined symbol)"
       R"(|cuDNN installations are mixed)",
       "Sub-libraries of two cuDNN versions are mixed, most often a pip wheel's and the system's.",
       keep_one_copy},
      {"missing-zlib", cause,
       R"(zlibwapi\.dll|libz\.so\S*: cannot open|cudnn\w+\.dll\. Error code 126)",
       "A part of cuDNN cannot load what it needs, which is most often zlib.",
       "Install zlib: zlib1g on Debian and Ubuntu, or zlibwapi.dll in a folder on Windows' PATH."},
      {"missing-nvrtc", cause, R"((libnvrtc\.so[\d.]*): cannot open)",
       "cuDNN cannot find NVRTC under the name {0}.",
       "Install the NVRTC of cuDNN's CUDA release. If it is there, add a link of that name to it."},
      {"missing-cublas", cause,
       R"(Cannot load symbol cublas|(?:not load|any of).{0,30}cublas|libcublas\S*: cannot open)",
       "The cuBLAS that this cuDNN needs is missing: the cuDNN is probably built for another CUDA "
       "major version than the one installed.",
       "Install the cuBLAS of cuDNN's CUDA release, or the cuDNN for the CUDA you have."},
      {"missing-part", cause,
       R"(SUBLIBRARY_LOADING_FAILED|libcudnn_\S*: cannot open|Unable to load any of \{libcudnn)"
       R"(|Could not locate cudnn_)",
       "cuDNN loads its sub-libraries by name, and the loader does not find one of them.",
       "Put cuDNN's whole lib folder on LD_LIBRARY_PATH (PATH on Windows)."},
      {"missing-cudnn", cause,
       R"((libcudnn\.so[\d.]*): cannot open|Could not load dynamic library '(cudnn64\w+\.dll))",
       "The cuDNN that the program asks for, {0}{1}, is not installed or not on the loader's path.",
       "Install that major version of cuDNN, and put its lib folder on the loader's path."},
      {"no-driver", cause,
       R"(libcuda\.so\S*: cannot open|CUDA_ERROR_NO_DEVICE|no CUDA-capable device|Found no NVIDIA driver)",
       "The program sees no NVIDIA driver or no GPU.",
       "Install NVIDIA's driver, start a container with --gpus all, and check "
       "CUDA_VISIBLE_DEVICES."},
      {"driver-mismatch", cause,
       R"(SYSTEM_DRIVER_MISMATCH|Driver/library version mismatch|does not match DSO version)",
       "The driver's library and its kernel module differ, as they do after an update.", "Reboot."},
      {"old-driver", cause,
       R"(driver version is insufficient|INSUFFICIENT_DRIVER|INCOMPATIBLE_CUDA_DRIVER|driver on your system is too old)",
       "The NVIDIA driver is too old for the CUDA release that this cuDNN was built for.",
       "Update the driver, or install builds for an older CUDA."},
      {"memory-full", cause,
       R"(CUDA_ERROR_OUT_OF_MEMORY|CUDA (?:error: )?out of memory|CUDNN_STATUS_ALLOC_FAILED)"
       R"(|DEVICE_ALLOCATION_FAILED|RESOURCE_EXHAUSTED: Out of memory|OOM when allocating)",
       "The device's memory is full.", free_memory},
      {"old-driver", cause, R"(Possibly insufficient driver version: ([\d.]+))",
       "The framework suspects the driver, {0}, of being too old for this cuDNN. CUDA 12 builds "
       "need "
       "525.60.13, and CUDA 13 builds 580.65.06.",
       "Update the driver if it is older than that, or install builds for an older CUDA."},
      {"wrong-gpu", cause,
       R"(no kernel image is available|ARCH_MISMATCH|CUDA capability sm_\d+ is not compatible)",
       "This build has no kernels for the GPU, which is too old or too new for it. cuDNN 9.11 "
       "dropped "
       "Maxwell, Pascal and Volta.",
       "Take cuDNN 9.10 for an old GPU, or a build for a newer CUDA for a new one."},
      {"earlier-fault", cause,
       R"(illegal memory access|device-side assert triggered|ILLEGAL_ADDRESS)",
       "A kernel faulted, and every later call on that GPU fails. It need not be cuDNN's.",
       "Run with CUDA_LAUNCH_BLOCKING=1, so that the error shows at the call that caused it."},
  };
  return rows;
}

const std::vector<Row>& signs() {
  using enum Weight;
  static const std::vector<Row> rows{
      {"no-handle", symptom,
       R"((?i)could not create cudnn handle|cudnnCreate\b.{0,80}(?:STATUS_[INA]|fail|error))"
       R"(|STATUS_(?:INTERNAL_ERROR|NOT_INITIALIZED).{0,300}cudnnCreate\b|CUDNN_STATUS_NOT_INITIALIZED)"
       R"(|Failed to get convolution algorithm|DNN library (?:is not found|initialization failed))",
       "cuDNN could not start. That is the environment, not the network: most often the device's "
       "memory is full, or the driver is too old for this cuDNN; or cuDNN is missing.",
       "Free the device's memory (for TensorFlow, set TF_FORCE_GPU_ALLOW_GROWTH=true), or update "
       "the driver."},
      {"no-algorithm", symptom,
       R"(Unable to find a valid cuDNN algorithm|unable to find an engine|No algorithm worked)"
       R"(|Failed to determine best cudnn convolution)",
       "Every algorithm failed. For an ordinary shape that is the environment: most often the "
       "device's memory is full, or two cuDNN installations are mixed.",
       "Try a smaller batch, and unset LD_LIBRARY_PATH."},
      {"no-engine", symptom,
       R"(No valid execution plans built|No execution plans support|No valid engine configs)",
       "This cuDNN has no engine for the graph on this GPU, which may be newer than the library.",
       "Try a newer cuDNN, or have the framework use another backend for this op."},
      {"execution-failed", status, R"(EXECUTION_FAILED)",
       "A kernel did not launch. If every shape fails, the GPU is too old or too new for this "
       "build: "
       "cuDNN 9.11 dropped Maxwell, Pascal and Volta, and Ampere needs CUDA 11.",
       "Take a cuDNN that supports the GPU. If only this shape fails, try another version."},
      {"internal-error", status, R"(CUDNN_STATUS_(?:INTERNAL|MAPPING)_ERROR)",
       "The status alone names no cause. Often the device's memory is full, or an earlier, "
       "unrelated "
       "kernel faulted and cuDNN is the first to notice.",
       "Try a smaller batch, and run with CUDA_LAUNCH_BLOCKING=1."},
      {"refused", status,
       R"(CUDNN_STATUS_(?:BAD_PARAM|NOT_SUPPORTED)|CUDNN_FE failure|cuDNN launch failure)",
       "cuDNN refused a call, and its arguments say why: often an empty tensor, or one of more "
       "than "
       "2^31 elements.",
       "Run with CUDNN_LOGLEVEL_DBG=3 CUDNN_LOGINFO_DBG=1 CUDNN_LOGDEST_DBG=api.log, and explain "
       "that log."},
      {"notice", harmless,
       R"(Plan failed with a cudnnException|Omitted potentially buggy algorithm|is taking a while)"
       R"(|Unable to register cuDNN factory)",
       "This message is usually no failure: the framework goes on without that plan or algorithm.",
       "None is needed, unless the program stops or is slow."},
  };
  return rows;
}

struct Table {
  Table() : rows(causes()) {
    rows.insert(rows.end(), signs().begin(), signs().end());
    Words sources;
    for (const Row& row : rows) {
      patterns.emplace_back(row.source);
      sources.push_back(fmt::format("(?:{})", row.source));
    }
    any.emplace(join(sources, "|") + "|" + memory_source);
  }

  static constexpr const char* memory_source = R"(Memory usage: (\d{1,18}) bytes free)";
  std::vector<Row> rows;
  std::deque<Regex> patterns;
  Regex memory{memory_source};
  std::optional<Regex> any;
};

const Table& table() {
  static const Table all;
  return all;
}

std::string quote_around(std::string_view line, std::string_view match) {
  if (line.size() <= longest_quote) return std::string(line);
  const size_t start = std::min(to_size(match.data() - line.data()), line.size() - longest_quote);
  return fmt::format("...{}...", line.substr(start, longest_quote));
}

}  // namespace

void ClueFinder::read(std::string_view line, int64_t number) {
  // The API log's warnings name errors in a healthy run too.
  static const Regex routine(R"((?:^|\W)[iw]! )");
  const Table& all = table();
  if (!all.any->is_in(line) || routine.is_in(line)) return;
  if (const auto bytes = all.memory.find(line); !bytes.empty() && !free_bytes_) {
    free_bytes_ = parse_integer(bytes[1]);
    if (*free_bytes_ < scarce_bytes) {
      found_[0] = {
          "memory-full",
          Weight::cause,
          fmt::format("The device's memory is full: {} were free.", describe_bytes(*free_bytes_)),
          free_memory,
          number,
          quote_around(line, bytes[0])};
    }
  }
  const bool is_notice = line.size() < longest_message && all.patterns.back().is_in(line);
  for (size_t place = is_notice ? all.rows.size() - 1 : 0; place < all.rows.size(); ++place) {
    if (found_.contains(place + 1)) continue;
    auto groups = all.patterns[place].find(line);
    if (groups.empty()) continue;
    groups.resize(3);
    const Row& row = all.rows[place];
    const auto fill = [&](const char* text) {
      return fmt::format(fmt::runtime(text), groups[1].substr(0, longest_quote),
                         groups[2].substr(0, longest_quote));
    };
    found_[place + 1] = {row.id,         row.weight, fill(row.cause),
                         fill(row.cure), number,     quote_around(line, groups[0])};
  }
}

std::vector<Clue> ClueFinder::clues() const {
  std::vector<Clue> all;
  for (const auto& [place, clue] : found_) {
    // TensorFlow suspects the driver whenever a handle fails, also when memory is the cause.
    const bool is_guess = paste::contains(clue.quote, "Possibly insufficient") && !all.empty();
    if (!is_guess && std::ranges::count(all, clue.id, &Clue::id) == 0) all.push_back(clue);
  }
  return all;
}

std::string cure_for(std::string_view message, const std::string& fallback) {
  ClueFinder finder;
  finder.read(message, 1);
  const std::vector<Clue> clues = finder.clues();
  return clues.empty() || clues.front().weight != Weight::cause ? fallback : clues.front().cure;
}

}  // namespace dnnfuzz::diagnose
