"""PySide6 objects behind PythonQt's rules, so that code which passes here is valid in Slicer."""

import enum
import inspect
import sys
import types

from PySide6 import QtCore, QtGui, QtWidgets

# PythonQt prints an exception in a slot and carries on. The tests fail on any that is listed here.
slot_errors = []

_WRAPPED = (QtCore.QObject, QtGui.QPixmap, QtGui.QPainter, QtGui.QColor, QtGui.QFont, QtCore.QSize)
_PLAIN = (bool, int, float, str, type(None))


def wrap(value):
    if isinstance(value, enum.Enum):
        return Constant(value)
    return Wrapper(value) if isinstance(value, _WRAPPED) else value


def unwrap(value):
    if isinstance(value, Wrapper):
        return value.__dict__["_qt"]
    if isinstance(value, Constant):
        return value.member
    if isinstance(value, list):
        return [unwrap(item) for item in value]
    if type(value) in _PLAIN or hasattr(value, "IsA"):
        return value
    raise TypeError(f"PythonQt cannot pass a {type(value).__name__} to Qt")


class Constant(int):
    """In PythonQt an enum's value is an integer."""

    def __new__(cls, member):
        constant = super().__new__(cls, member.value)
        constant.member = member
        return constant


def _method(function):
    # No keyword arguments, as in PythonQt.
    return lambda *arguments: wrap(function(*map(unwrap, arguments)))


def _property(target, name):
    if not isinstance(target, QtCore.QObject):
        return None
    index = target.metaObject().indexOfProperty(name)
    return target.metaObject().property(index) if index >= 0 else None


def _positional_count(slot):
    parameters = inspect.signature(slot).parameters.values()
    if not isinstance(slot, types.FunctionType | types.MethodType):
        return sys.maxsize
    if any(each.kind == each.VAR_POSITIONAL for each in parameters):
        return sys.maxsize
    return sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)


class _Relay(QtCore.QObject):
    """Hands a slot as many of the signal's arguments as it has parameters, defaults included."""

    def __init__(self, sender, slot):
        super().__init__(sender)
        self._slot = slot

    def deliver(self, *arguments):
        try:
            self._slot(*map(wrap, arguments[: _positional_count(self._slot)]))
        except Exception as error:
            slot_errors.append(error)


class Wrapper:
    def __init__(self, target):
        self.__dict__["_qt"] = target

    def __getattr__(self, name):
        target = self._qt
        if _property(target, name) and name != "singleShot":
            getter = getattr(
                target, name if hasattr(target, name) else f"is{name[0].upper()}{name[1:]}"
            )
            return wrap(getter() if callable(getter) else getter)
        if name.startswith("_") or name == "exec":
            raise AttributeError(name)
        found = getattr(target, name)
        return _method(found) if callable(found) else found

    def __setattr__(self, name, value):
        found = _property(self._qt, name)
        if not found or not found.isWritable():
            raise AttributeError(f"{type(self._qt).__name__} has no writable property {name}")
        if not found.write(self._qt, unwrap(value)):
            raise TypeError(f"{value!r} does not fit the property {name}")

    def __eq__(self, other):
        return isinstance(other, Wrapper) and self._qt is other._qt

    def __hash__(self):
        return id(self._qt)

    def connect(self, signature, slot):
        target = self._qt
        name, parameters = signature.removesuffix(")").split("(")
        if signature not in getattr(target, "SIGNATURES", ()) and (
            target.metaObject().indexOfSignal(signature) < 0
        ):
            raise AttributeError(f"{type(target).__name__} has no signal {signature}")
        relay, signal = _Relay(target, slot), getattr(target, name)
        if parameters:
            signal.connect(lambda value: relay.deliver(value))
        else:
            signal.connect(lambda: relay.deliver())
        return True


class WrappedClass:
    """Makes wrapped objects, and has the class's enum values and static methods, all flat."""

    def __init__(self, kind):
        self._kind = kind

    def __call__(self, *arguments):
        return Wrapper(self._kind(*map(unwrap, arguments)))

    def __getattr__(self, name):
        found = getattr(self._kind, name)
        if isinstance(found, type):
            raise AttributeError(f"Qt 5 has no scoped enum {name}")
        return _method(found) if callable(found) else wrap(found)


def make_qt(overrides):
    """The flat `qt` namespace."""

    def find(name):
        if name in overrides:
            return WrappedClass(overrides[name])
        for module in (QtWidgets, QtGui, QtCore):
            if name.startswith("Q") and isinstance(getattr(module, name, None), type):
                return WrappedClass(getattr(module, name))
        raise AttributeError(f"qt has no {name}")

    qt = types.ModuleType("qt")
    qt.__getattr__ = find
    return qt
