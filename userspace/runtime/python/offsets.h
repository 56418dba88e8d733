// SPDX-License-Identifier: GPL-2.0-or-later
// Where each version of CPython keeps what a walk needs. They are the same on x86-64 and arm64.
#pragma once

#include "runtime/lists.h"

namespace dcprof::runtime::python {

/// Each comment names the structure; a member that a version lacks is 0.
struct Offsets {
    int minor = 0;
    int interpreters = 0;  ///< _PyRuntimeState
    // PyInterpreterState
    int next_interpreter = 0;
    int threads = 0;
    int collecting = 0;
    // PyThreadState
    int next_thread = 8;
    int interpreter = 16;
    int pthread = 0;
    int frame = 0;   ///< In 3.11 and 3.12, of the _PyCFrame.
    int cframe = 0;  ///< It lies on the native stack.
    // PyFrameObject, or _PyInterpreterFrame
    int previous = 0;
    int code = 0;
    int instruction = 0;
    int owner = 0;
    // PyCodeObject
    int file = 0;
    int name = 0;
    int line_table = 0;
    int first_line = 0;
    int bytecode = 0;
    int thread_bytecodes = 0;
    // All objects, bytes and str
    int type = 8;
    int size = 16;
    int bytes = 32;
    int string_state = 32;
    int kind_bit = 2;  ///< In that state. The bits for "compact" and "ASCII" follow its three.
    int ascii = 48;
    int not_ascii = 72;
};

/// From 3.13 on they are read at `runtime`, the address of _PyRuntime. Nothing for a version that
/// is not known.
std::optional<Offsets> offsets_of(int minor, FrozenMemory& memory, uint64_t runtime);

/// The texts of the layout. Its marks are the first line, and the type of the code.
enum Text : uint8_t { kName, kFile, kLineTable };

dcprof_list_layout layout_of(const Offsets& at, uint64_t runtime);

}  // namespace dcprof::runtime::python
