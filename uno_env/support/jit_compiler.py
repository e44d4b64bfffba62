"""A Numba pipeline that translates each kernel once, and optimizes only whole entry points.

Numba's own optimizes every function and generates its machine code, and then does both again in
each caller, so a kernel that lies ten calls deep is compiled ten times. Here a kernel is only
translated to LLVM's language. An entry point links all the kernels below it, and LLVM runs once.
`jit.py` has the decorators for both. A kernel is translated once for each set of argument types.
"""

import gc
import inspect
from collections.abc import Callable, Collection
from typing import Any

from numba import typeof, types
from numba.core import codegen, compiler, cpu_options, registry, typed_passes, untyped_passes
from numba.core.typing import templates
from numba.extending import lower_builtin

# These serve list comprehensions, array expressions and reference counts, so a function that may
# not allocate has no use for them.
_ALLOCATION_PASSES = (
    untyped_passes.InlineClosureLikes,
    typed_passes.NopythonRewrites,
    typed_passes.IRLegalization,
)


def register_kernel(
    function: Callable[..., Any], attributes: Collection[str] = (), fastmath: Collection[str] = ()
) -> None:
    """Let compiled code call `function`, which stays a plain function for Python.

    Args:
        function: The kernel. It is translated at its first call with each set of argument types.
        attributes: LLVM's attributes for the function, such as "alwaysinline".
        fastmath: LLVM's fast-math flags for its floats, such as "reassoc".
    """
    translations: dict[tuple[Any, ...], Any] = {}

    class Template(templates.AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            parameters = inspect.signature(function)
            bound = parameters.bind(*arguments, **keywords)
            bound.apply_defaults()
            kinds = tuple(map(_parameter_type, bound.args))
            if kinds not in translations:
                translations[kinds] = _translate(function, kinds, attributes, fastmath)
            return translations[kinds].signature.replace(pysig=parameters)

    def generate_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = translations[signature.args]
        context.add_linking_libs(callee.library.with_callees())
        return context.call_internal(builder, callee.fndesc, signature, arguments)

    templates.infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(generate_call)


def _parameter_type(argument: Any) -> Any:
    """Return the type with which a kernel takes an argument's type, or a default value.

    Every signed integer becomes int64, so that its width does not call for another translation.
    """
    kind = argument if isinstance(argument, types.Type) else typeof(argument)
    return types.int64 if kind in types.signed_domain else kind


def _translate(
    function: Callable[..., Any], kinds: Any, attributes: Collection[str], fastmath: Collection[str]
) -> Any:
    """Translate a kernel for these argument types, and return Numba's `CompileResult`."""
    flags: Any = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model = False, "numpy"
    flags.fastmath = cpu_options.FastMathOptions(set(fastmath))
    typing, target = registry.cpu_target.typing_context, registry.cpu_target.target_context
    library = _KernelLibrary(target.codegen(), function.__qualname__, attributes)
    return compiler.compile_extra(
        typing, target, function, kinds, None, flags, {}, library, Compiler
    )


class _KernelLibrary(codegen.JITCodeLibrary):
    """The LLVM code of one kernel, unoptimized, and without that of the kernels that it calls."""

    def __init__(self, generator: Any, name: str, attributes: Collection[str]):
        super().__init__(generator, name)  # type: ignore[no-untyped-call]
        self._attributes = attributes

    def add_ir_module(self, module: Any) -> None:
        kernel = module.functions[0]
        for attribute in self._attributes:
            kernel.attributes.add(attribute)
        super().add_ir_module(module)  # type: ignore[no-untyped-call]

    def with_callees(self) -> list[Any]:
        """Return the libraries that a caller links. Each comes after one that refers to it."""
        return list(dict.fromkeys([self, *self._linking_libraries]))

    def finalize(self) -> None:
        self._finalized = True

    def _optimize_functions(self, module: Any) -> None:
        pass


class _EntryLibrary(codegen.JITCodeLibrary):
    """The LLVM code of an entry point and of all the kernels below it."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            # Once callees are internal, LLVM can prove that they never raise, and drop the checks.
            if function.name.startswith("_ZN") and function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        manager = self._codegen._module_pass_manager()
        if isinstance(manager, tuple):
            passes, builder = manager
            passes.run(self._final_module, builder)
        else:  # Numba 0.61 has an older LLVM, and runs two sets of passes
            super()._optimize_final_module()  # type: ignore[no-untyped-call]


class Compiler(compiler.CompilerBase):
    """The `pipeline_class` of kernels and entry points."""

    def define_pipelines(self) -> list[Any]:
        state = self.state
        if state.library is None:
            generator, name = state.targetctx.codegen(), state.func_id.func_qualname
            state.library = _EntryLibrary(generator, name)  # type: ignore[no-untyped-call]
            state.library.enable_object_caching()
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        if not state.flags.nrt:
            pipeline.passes = [
                each for each in pipeline.passes if each[0] not in _ALLOCATION_PASSES
            ]
            pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        # Numba makes millions of objects, and each full collection would visit all of torch's too.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)  # type: ignore[no-untyped-call]
        finally:
            if was_collecting:
                gc.enable()
