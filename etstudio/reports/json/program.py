"""What a program tells with no dump, in the JSON of a report."""

from etstudio.analysis.size import size_of
from etstudio.analysis.size.glance import Argument, arguments_of, requirements_of
from etstudio.model.profile import Method, Profile
from etstudio.reports.json.fields import Document


def program_document(profile: Profile) -> Document | None:
    if (size := size_of(profile)) is None or profile.program is None:
        return None
    operators, backends = requirements_of(profile.program)
    return {
        "bytes": size.file_bytes(0),
        "parts": {part.value: nbytes for part, nbytes in size.parts(0).items()},
        "weights": [
            {
                "name": piece.name,
                "module": piece.module,
                "dtype": piece.form.dtype if piece.form else None,
                "shape": list(piece.form.shape) if piece.form else None,
                "bytes": piece.nbytes,
                "file": "ptd" if piece.file else "pte",
                "methods": piece.methods,
                "backend": piece.backend,
            }
            for piece in size.weights
        ],
        "external_bytes": size.nbytes - size.file_bytes(0),
        "operators": operators,
        "backends": backends,
    }


def interface_fields(profile: Profile, method: Method) -> Document:
    arguments = arguments_of(method)
    inputs, outputs = (list(map(_argument, own)) for own in arguments) if arguments else (None, None)
    value = profile.program.constants.get(method.name) if profile.program else None
    return {"inputs": inputs, "outputs": outputs, "value": value}


def _argument(argument: Argument) -> Document:
    shape = None if argument.shape is None else list(argument.shape)
    return {"dtype": argument.dtype or None, "shape": shape, "upper_bound": argument.is_bound}
