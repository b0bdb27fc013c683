"""The paper's model. Its figures, in the claims, are from the authors' released notebooks."""

from refute.harness import KnownModel, Published

# Neither the paper nor its reproduction names a revision.
LLAMA = KnownModel("meta-llama/Llama-3.2-1B", "main", 16)


def on_llama(value: str) -> Published:
    return Published(value, [LLAMA])
