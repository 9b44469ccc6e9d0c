import random
import re

import pytest
from support.readers import READERS

PIECES = [*"\"'[]{},;:=.#-\n\t \\", "", "0", "1e99", "nan", "true", "9" * 40, "\u00e9", "\u0663", "{id}", "null", "[]"]


@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_is_refused_or_gives_a_sound_result(reader, tmp_path):
    check, examples = READERS[reader]
    generator = random.Random(1)
    for _ in range(600):
        words = re.findall(r'"[^"]*"|\w+|\W', generator.choice(examples))
        for _ in range(generator.randint(1, 2)):
            words[generator.randrange(len(words))] = generator.choice(generator.choice([PIECES, words]))
        check("".join(words), tmp_path)
