"""The private parts of Numba that `linking` and `cache` lean on, and whether the installed one has them."""

import inspect
import pkgutil

# By name within `numba.core`. A function has the parameters that it must begin with, and it may need no others.
EXPECTED = {
    "codegen:JITCodeLibrary": "codegen name",
    "codegen:JITCodeLibrary._finalize_final_module": "self",
    "codegen:JITCodeLibrary._optimize_final_module": "self",
    "codegen:JITCodeLibrary.enable_object_caching": "self",
    "codegen:JITCodeLibrary.has_dynamic_globals": None,
    "codegen:JITCPUCodegen.magic_tuple": "self",
    "compiler:CompileResult._rebuild": None,
    "compiler:CompileResult._reduce": "self",
    "compiler:Compiler._compile_bytecode": "self",
    "compiler:Compiler.compile_extra": "self func",
    "compiler:Compiler.define_pipelines": "self",
    "compiler:DefaultPassBuilder.define_nopython_pipeline": "state",
    "compiler:Flags.no_compile": None,
    "compiler:compile_extra": "typingctx targetctx func args return_type flags locals library pipeline_class",
    "caching:NullCache.load_overload": "self sig target_context",
    "caching:NullCache.save_overload": "self sig cres",
    "cpu:CPUContext.add_linking_libs": "self libs",
    "cpu:CPUContext.call_internal": "self builder fndesc sig args",
    "registry:cpu_target.options._nrt": None,
    "registry:cpu_target.options.parse_as_flags": "flags options",
    "serialize:dumps": "obj",
    "typing.templates:AbstractTemplate": None,
    "typing.templates:infer_global": None,
}


def first_difference() -> str | None:
    """What is not as expected, in words."""
    for name, parameters in EXPECTED.items():
        try:
            found = pkgutil.resolve_name(f"numba.core.{name}")
        except (ImportError, AttributeError):
            return f"lacks {name}"
        if parameters is not None and not _takes(inspect.signature(found), parameters.split()):
            return f"has changed {name}"
    return None


def _takes(signature: inspect.Signature, names: list[str]) -> bool:
    try:
        return list(signature.bind(*names).arguments) == names
    except TypeError:
        return False
