import pytest

from bot.agents.explorer_plan import without_licence

CODE = "# Listens on PORT.\nmain()\n"


@pytest.mark.parametrize(
    "header",
    [
        "// Copyright 2020 A\n//\n// Licensed under X\n\n",
        "#!/bin/sh\n#\n# Copyright A\n# MIT License\n\n",
        "/*\n * Copyright A\n * License: X\n */\n",
        "",
    ],
)
def test_only_an_opening_licence_is_left_out_of_the_brief(header):
    assert without_licence(header + CODE) == CODE
