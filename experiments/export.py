"""Writes a model as one portable file that holds its weights, config and format version.

python -m experiments.export --model=runs/balls --output=balls.safetensors
python -m experiments.export --model=maze.pth --preset=maze --output=maze.safetensors
"""

from absl import flags

from experiments import command, model_flags
from gswm_jax.trained.writing import require_free


def main(arguments: list[str]) -> None:
    given = model_flags.require(arguments, "model", "output")
    require_free(given.output, given.overwrite, "--overwrite")
    model_flags.load(given).save(given.output, given.overwrite, given.compact)
    print(f"Wrote {given.output}")


if __name__ == "__main__":
    model_flags.define()
    flags.DEFINE_string("output", None, "The .safetensors file to write.")
    flags.DEFINE_bool("compact", False, "Round large matrices to 8 bits, for a smaller file.")
    flags.adopt_module_key_flags(model_flags)
    command.run(main)
