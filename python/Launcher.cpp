//===- Launcher.cpp - The call of a compiled program ----------------------===//
//
// Python checks arguments against a program's signature once, and leaves a Form
// here. A call on arguments of the same types and layouts skips all of that,
// even with a matrix of other sizes.
//
//===----------------------------------------------------------------------===//

#include "ArrayLibrary.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory_resource>

using namespace sgpu::python;

namespace {

/// How a program takes an argument; the same as `Role` in arguments.py.
enum class Role : uint8_t {
  Ignored,
  /// The `handle` of a sparse matrix or of packed weights.
  Handle,
  /// A number, as an f32 or an f64.
  Float,
  /// An int that fits an index. Any other number is treated as Words.
  Index,
  /// Anything else, as the words that `make` gives for it.
  Words,
  // The rest are dense arrays. The first is the values of the last Handle.
  Values,
  Matrix,
  Vector,
  MemRef
};

/// What a form does with one argument.
struct Parameter {
  bool isArray() const { return role >= Role::Values; }

  Role role;
  std::string name;
  SgpuType type;
  /// A further test of the argument, or None.
  nb::object accepts;
  /// For an array that is None, this allocates it beside the first that is
  /// not.
  nb::object make;
  bool isNone;
  /// Of an array that is None, it has only the sizes.
  ArrayView example;
  /// If not negative, this dimension is that one of the first argument's
  /// `extents`. If it `varies`, it need not be the example's. An array that
  /// varies and is not tied may have any sizes and strides.
  int tiedDim, extent;
  bool varies;
};

/// A program, and the arguments that are known to fit it.
struct Form {
  Context context;
  Program program;
  /// That of all arrays, whose current stream on GPU `ordinal` gets the work.
  ArrayLibrary library;
  int ordinal;
  std::vector<Parameter> parameters;
  /// The positions of the arguments that a call gives back, and of those that a
  /// graph which captures it keeps.
  std::vector<size_t> results, kept;
  nb::object label;
};

nb::object invoke(nb::handle function, nb::handle argument) {
  return unlessExiting([&] { return function(argument); });
}

/// One argument of a call.
struct Argument {
  /// Whether it is an array of that library, which can describe it.
  bool readWith(const ArrayLibrary &library) {
    if (reader && reader->is(library))
      return readable;
    reader = &library;
    std::optional<ArrayView> found = library.tryToRead(object);
    readable = found.has_value();
    if (found)
      view = *found;
    return readable;
  }

  /// Makes the descriptor of an array, if its role has one, and sets its word.
  void describe(SgpuContext *context, const Parameter &as, uint64_t *words) {
    int last = view.rank - 1;
    // The size and stride so many dimensions before the last, if there is one.
    auto size = [&](int back) {
      return back <= last ? view.sizes[last - back] : 1;
    };
    auto stride = [&](int back) {
      return back <= last ? view.strides[last - back] : 1;
    };
    if (as.role == Role::Values)
      create<sgpuSpMatDestroy>(sgpuSpMatWithValues, context,
                               pointerTo<SgpuSpMat>(words[word]), as.type,
                               view.data, size(1), stride(1));
    else if (as.role == Role::Vector)
      create<sgpuDnVecDestroy>(sgpuDnVecCreate, context, as.type, view.data,
                               size(0), stride(0));
    else if (view.rank == 1)
      create<sgpuDnMatDestroy>(sgpuDnMatCreate, context, as.type, view.data,
                               size(0), 1, stride(0), 1);
    else
      create<sgpuDnMatDestroy>(sgpuDnMatCreateBatch, context, as.type,
                               view.data, size(2), size(1), size(0), stride(2),
                               stride(1), stride(0));
    words[word] = addressOf(descriptor.get());
    if (!descriptor)
      sgpuReportFailure(context, as.name.c_str());
  }

  template <auto Destroy, typename... Parameters, typename... Given>
  void create(SgpuStatus (*function)(Parameters...), Given... given) {
    using Handle = std::remove_pointer_t<
        std::tuple_element_t<sizeof...(Given), std::tuple<Parameters...>>>;
    Handle handle = nullptr;
    function(given..., &handle);
    descriptor = {handle, [](void *dead) {
                    Destroy(nullptr, static_cast<Handle>(dead));
                  }};
  }

  explicit Argument(nb::handle object) : object(nb::borrow(object)) {}

  nb::object object;
  const ArrayLibrary *reader = nullptr;
  bool readable = false;
  ArrayView view;
  /// The position of its descriptor among the call's words.
  size_t word = 0;
  std::unique_ptr<void, void (*)(void *)> descriptor = {nullptr, nullptr};
};

using Arguments = std::pmr::vector<Argument>;
using Words = std::pmr::vector<uint64_t>;

int64_t getExtent(const Arguments &arguments, const Parameter &as) {
  static PyObject *const name = PyUnicode_InternFromString("extents");
  return nb::cast<int64_t>(
      nb::borrow<nb::tuple>(arguments[0].object.attr(name))[as.extent]);
}

bool fitsLayout(const Arguments &arguments, const Parameter &as,
                const ArrayView &view) {
  // The runtime refuses a descriptor without an address, but not a memref.
  if (as.role == Role::MemRef && !view.data &&
      std::count(view.sizes.begin(), view.sizes.begin() + view.rank, 0) == 0)
    return false;
  if (as.tiedDim < 0)
    return as.varies ? as.example.isOfKind(view) : as.example.isLike(view);
  return as.example.isLike(view, as.varies ? as.tiedDim : -1) &&
         view.sizes[as.tiedDim] == getExtent(arguments, as);
}

bool fit(const Form &form, Arguments &arguments) {
  auto all = [&](auto holds) {
    return std::equal(form.parameters.begin(), form.parameters.end(),
                      arguments.begin(), arguments.end(), holds);
  };
  return all([&](const Parameter &as, Argument &it) {
           if (as.isNone || it.object.is_none())
             return as.isNone == it.object.is_none();
           return !as.isArray() || (it.readWith(form.library) &&
                                    fitsLayout(arguments, as, it.view));
         }) &&
         all([](const Parameter &as, Argument &it) {
           return as.accepts.is_none() ||
                  invoke(as.accepts, it.object).is(Py_True);
         });
}

template <typename T>
uint64_t toWord(T number) {
  uint64_t word = 0;
  std::memcpy(&word, &number, sizeof number);
  return word;
}

/// Allocates the arrays that are None, and gives all words but the descriptors.
Words encode(const Form &form, Arguments &arguments) {
  // Interned, which spares each call a string.
  static PyObject *const handleName = PyUnicode_InternFromString("handle");
  size_t count = sgpuProgramArgumentWords(form.program.raw.get());
  Words words(arguments.get_allocator());
  words.reserve(count);
  nb::handle firstArray = Py_None;
  size_t lastHandle = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter &as = form.parameters[i];
    Argument &it = arguments[i];
    if (as.isArray() && as.isNone) {
      auto sizes = as.example.sizes;
      if (as.tiedDim >= 0)
        sizes.at(as.tiedDim) = getExtent(arguments, as);
      it.object =
          allocateArray(as.make, firstArray, sizes.data(), as.example.rank);
      it.view = form.library.read(it.object);
    }
    if (as.isArray() && firstArray.is_none())
      firstArray = it.object;
    it.word = as.role == Role::Values ? lastHandle : words.size();
    switch (as.role) {
    case Role::Ignored:
    case Role::Values:
      break;
    case Role::Handle:
      lastHandle = it.word;
      words.push_back(nb::cast<uintptr_t>(it.object.attr(handleName)));
      break;
    case Role::Float: {
      double number = PyFloat_AsDouble(it.object.ptr());
      if (PyErr_Occurred())
        throw nb::python_error();
      words.push_back(as.type == SGPU_F64 ? toWord(number)
                                          : toWord(static_cast<float>(number)));
      break;
    }
    case Role::Index:
      if (int64_t number = 0; nb::try_cast(it.object, number, false)) {
        words.push_back(number);
        break;
      }
      [[fallthrough]];
    case Role::Words:
      for (nb::handle word : invoke(as.make, it.object))
        words.push_back(nb::cast<uint64_t>(word));
      break;
    case Role::Matrix:
    case Role::Vector:
      words.push_back(0);
      break;
    case Role::MemRef:
      words.insert(words.end(), 2, addressOf(it.view.data));
      words.push_back(0);
      for (const auto *numbers : {&it.view.sizes, &it.view.strides})
        words.insert(words.end(), numbers->data(),
                     numbers->data() + it.view.rank);
    }
  }
  if (words.size() != count)
    throw nb::value_error("the arguments do not fit the program");
  return words;
}

class Launcher {
public:
  /// With `flags`, calls run under those, and their notes are kept here.
  explicit Launcher(uint32_t flags) : flags(flags) {}

  /// A `Parameter` of arguments.py.
  using Fields =
      std::tuple<int, std::string, nb::object, int, nb::object, nb::object,
                 std::vector<int64_t>, std::tuple<int, int, bool>>;

  void add(const Context &context, const Program &program, nb::handle library,
           int ordinal, const std::vector<Fields> &parameters,
           const std::vector<size_t> &results, const std::vector<size_t> &kept,
           nb::object label) {
    Form form{context, program, ArrayLibrary(library), ordinal, {},
              results, kept,    std::move(label)};
    for (const auto &[role, name, example, type, accepts, make, shape, tie] :
         parameters) {
      auto [tiedDim, extent, varies] = tie;
      Parameter &added = form.parameters.emplace_back(Parameter{
          static_cast<Role>(role), name, static_cast<SgpuType>(type), accepts,
          make, example.is_none(), ArrayView(), tiedDim, extent, varies});
      for (int64_t size : shape)
        added.example.sizes.at(added.example.rank++) = size;
      if (added.isArray() && !added.isNone)
        added.example = form.library.read(example);
    }
    auto grown = std::make_shared<Forms>(
        forms->begin() + (forms->size() == capacity ? 1 : 0), forms->end());
    grown->push_back(std::make_shared<const Form>(std::move(form)));
    forms = std::move(grown);
  }

  /// None if no form takes these arguments. Otherwise those that are results;
  /// and if the program has its own, their words, their owner and the label.
  /// They come as a tuple, unless there is exactly one.
  nb::object call(const nb::args &given) {
    // All but very long signatures fit, and so need no allocation.
    std::array<std::byte, 4096> buffer;
    std::pmr::monotonic_buffer_resource memory(buffer.data(), buffer.size());
    Arguments arguments(&memory);
    arguments.reserve(given.size());
    for (size_t i = 0, count = given.size(); i < count; ++i)
      arguments.emplace_back(given[i]);
    // Another thread may add a form whenever Python runs.
    std::shared_ptr<const Forms> held = forms;
    auto found = std::find_if(held->rbegin(), held->rend(), [&](auto &form) {
      return fit(*form, arguments);
    });
    if (found == held->rend())
      return nb::none();
    const Form &form = **found;

    Words words = encode(form, arguments);
    std::vector<uint64_t> returned(
        sgpuProgramResultWords(form.program.raw.get()));
    Stream stream = form.library.getStream(form.context, form.ordinal);
    Resource owner = launch(form, stream, arguments, words, returned);
    auto select = [&](const std::vector<size_t> &positions) {
      nb::list chosen;
      for (size_t position : positions)
        chosen.append(arguments.at(position).object);
      return chosen;
    };
    if (SharedContext::lastCaptured())
      form.context.shared->keepForGraph(
          stream, nb::make_tuple(form.label, select(form.kept)));
    label = form.label;
    if (returned.empty() && form.results.size() == 1)
      return arguments.at(form.results[0]).object;
    nb::list results = select(form.results);
    if (!returned.empty())
      results.extend(nb::make_tuple(returned, std::move(owner), form.label));
    return nb::tuple(results);
  }

  /// What `add` was given for the form of the last call, and that call's notes.
  nb::object label = nb::none();
  std::string notes;

private:
  /// Gives the owner of the words that the program has `returned`, if any.
  Resource launch(const Form &form, const Stream &stream, Arguments &arguments,
                  Words &words, std::vector<uint64_t> &returned) {
    SharedContext &shared = *form.context.shared;
    std::string taken;
    auto enqueue = [&](SgpuContext *context, SgpuCall **call) {
      uint32_t usual = 0;
      if (flags) {
        shared.notes += sgpuContextTakeNotes(context);
        usual = sgpuContextExchangeFlags(context, flags);
      }
      for (size_t i = 0; i < arguments.size(); ++i) {
        const Parameter &as = form.parameters[i];
        if (as.isArray() && as.role != Role::MemRef &&
            sgpuContextStatus(context) == SGPU_SUCCESS)
          arguments[i].describe(context, as, words.data());
      }
      sgpuProgramCall(form.program.raw.get(), context, words.data(),
                      returned.data(), call);
      if (returned.empty())
        sgpuCallRelease(*call);
      for (Argument &it : arguments)
        it.descriptor.reset();
      if (flags) {
        sgpuContextExchangeFlags(context, usual);
        taken = sgpuContextTakeNotes(context);
      }
    };
    Resource owner;
    if (returned.empty())
      shared.runOn(stream, [&](SgpuContext *context) {
        SgpuCall *call = nullptr;
        enqueue(context, &call);
      });
    else
      owner = Context{form.context.shared, stream}.own<SgpuCall>(
          [](SgpuContext *, SgpuCall *call) {
            sgpuCallRelease(call);
            return SGPU_SUCCESS;
          },
          enqueue);
    notes = std::move(taken);
    return owner;
  }

  /// The oldest first.
  using Forms = std::vector<std::shared_ptr<const Form>>;
  static constexpr size_t capacity = 64;
  std::shared_ptr<const Forms> forms = std::make_shared<Forms>();
  uint32_t flags;
};

} // namespace

void sgpu::python::bindLauncher(nb::module_ &module) {
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<uint32_t>(), nb::arg() = 0)
      .def("add", &Launcher::add)
      .def("call", &Launcher::call)
      .def_ro("label", &Launcher::label)
      .def_prop_ro("notes", [](const Launcher &self) {
        return toText(self.notes.c_str());
      });
}
