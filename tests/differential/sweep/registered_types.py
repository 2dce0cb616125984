"""The op types that a release of Paddle registers. As a program, in that release's Python, it prints them."""

import mmap
import re
import subprocess
import sys

# Legacy ops that run without a kernel. Paddle lists them among the ops of other devices.
WITHOUT_KERNEL = """array_to_lod_tensor cast conditional_block conditional_block_infer deformable_conv depend feed fetch
lod_array_length lod_rank_table lod_tensor_to_array max_sequence_len merge_lod_tensor merge_lod_tensor_infer pad2d print
pylayer read_from_array recurrent reorder_lod_tensor_by_rank select_input select_output shrink_rnn_memory
split_lod_tensor tensor_array_to_tensor while write_to_array"""


def legacy_types():
    from paddle.base import core

    runnable = {*core._get_all_register_op_kernels(), *WITHOUT_KERNEL.split()}
    return {name for name in core.get_all_op_names() if {name, core._get_phi_kernel_name(name)} & runnable}


def pir_types():
    """Python has no list of these. An op is a name in the library for which it also exports a class."""
    from paddle.base import libpaddle

    with open(libpaddle.__file__, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as library:
        names = {name.decode() for name in re.findall(rb"pd_op\.(\w+)\0", library)}
        classes = {name.decode().lower() for name in re.findall(rb"_ZN6paddle7dialect\d+(\w+?)Op\d", library)}
    return {name for name in names if re.sub("_(?!$)", "", name).lower() in classes}


def registered_types(reader):
    """None for a reader that is not Paddle."""
    if not reader.exact_types:
        return None
    command = [reader.workers[0].command[0], "-B", __file__, reader.suffix]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1]


if __name__ == "__main__":
    print(*sorted(pir_types() if sys.argv[1] == ".json" else legacy_types()))
