"""Compile with less waiting than Numba does by default.

Numba optimises each function, makes machine code of it, and does both again in every caller. Here
a callee stays LLVM's plain text, and only the outermost kernel is optimised.
"""

import gc
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from numba import types
from numba.core import codegen, compiler, registry

# For closures, `with`, array expressions and the like, which the package's kernels do without.
_NEEDLESS = {
    "WithLifting",
    "InlineClosureLikes",
    "RewriteSemanticConstants",
    "RewriteDynamicRaises",
    "MakeFunctionToJitFunction",
    "InlineInlinables",
    "FindLiterallyCalls",
    "LiteralUnroll",
    "LiteralPropagationSubPipelinePass",
    "NopythonRewrites",
}


class _Uncounted(codegen.JITCodeLibrary):
    """Code without reference counts, which Numba's first rounds of optimising are there to cut."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _Counted(codegen.JITCodeLibrary):
    """Code whose loops are only vectorised after a first round has cut its reference counts."""

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        super()._optimize_final_module()


class _Unfinished(_Uncounted):
    """Code that is only ever linked into other code."""

    codegen = property(lambda self: self)

    def set_env(self, _name: str, _environment: Any) -> None:
        """Numba would write to the machine code, of which there is none."""

    def get_pointer_to_function(self, _name: str) -> int:
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized, self._shared_module = True, self._final_module
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "linkonce_odr"  # It may come in more than once, or go unused.


class CalleeCompiler(compiler.Compiler):
    """For functions that only kernels call."""

    def define_pipelines(self) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), "callee")
        pipelines = super().define_pipelines()
        if self.state.func_id.func.__module__.startswith("routelearn."):
            for manager in pipelines:
                manager.passes = [p for p in manager.passes if p[0].__name__ not in _NEEDLESS]
                manager.finalize()
        return pipelines


class EntryCompiler(compiler.Compiler):
    """For the entry of a step."""

    library_class: Any = _Uncounted

    def define_pipelines(self) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), "entry")
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _KernelCompiler(EntryCompiler):
    """For a kernel that Python calls, with NumPy's arrays."""

    library_class = _Counted


class _Callee(registry.CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Numba would compile once for a constant argument, and again for a variable one.
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class Compiled(registry.CPUDispatcher):
    """A Numba function, with a second form that other kernels take in."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, {}, {"nopython": True, **options}, _KernelCompiler)

    @cached_property
    def callee(self) -> Any:
        """That second form."""
        options = self.targetoptions | {"no_cpython_wrapper": True}
        return _Callee(self.py_func, {}, options, CalleeCompiler)

    @property
    def _numba_type_(self) -> Any:
        return self.callee._numba_type_

    def compile(self, sig: Any) -> Any:
        return hastened(partial(super().compile, sig))


def hastened(compile_: Callable[[], Any]) -> Any:
    """Call `compile_` without searching for garbage among the compiler's many small objects."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        return compile_()
    finally:
        if was_on:
            gc.enable()


# CPython maps and unmaps a block of frames each time that calls cross its edge, as the compiler's
# do 300,000 times. A frame this large brings a block with room for them all.
hastened.__code__ = hastened.__code__.replace(co_stacksize=70_000)
