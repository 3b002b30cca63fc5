"""The table by which tests/abuse calls every function that can fail, from the day that it is declared."""

from generator.header import Declaration, Function


def table(declarations: list[Declaration]) -> str:
    lines = ["// Generated from the public headers by scripts/generate. Do not edit."]
    for function in declarations:
        if isinstance(function, Function) and function.can_fail:
            parameters = [f'{{"{each.type.spelling}", "{each.name}"}}' for each in function.parameters]
            lines.append(f"API_CALL({', '.join([function.name, *parameters])})")
    return "\n".join(lines) + "\n"
