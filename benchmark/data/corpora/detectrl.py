"""DetectRL (Wu et al., 2024): four domains and generators, with Dipper and back-translation."""

from dataclasses import dataclass
from pathlib import Path

from ...runtime import Runtime
from ..dataset import Dataset
from .pins import Files
from .rows import BACK_TRANSLATION, DIPPER, Rows

_DOMAINS = {"abstract": "abstracts", "document": "news", "story": "stories", "content": "reviews"}
_GENERATORS = {
    "ChatGPT": "gpt-3.5-turbo",
    "Google-PaLM": "palm",
    "Claude-instant": "claude-instant",
    "Llama-2-70b": "llama-2-70b",
}

# Many rows of the Dipper file belong to other texts, and two reviews may share half their words.
_LEAST = {DIPPER: 60}


@dataclass(frozen=True)
class DetectRl:
    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        files, rows = Files("detectrl", data_dir), Rows("detectrl", least=_LEAST)
        attacked = {
            name: files.json(f"Paraphrase_Attacks/paraphrase_{name}_llm_test.json")
            for name in (DIPPER, BACK_TRANSLATION)
        }
        domain = ""
        for i, record in enumerate(files.json("Direct_Prompt/direct_prompt_test.json")):
            if record["label"] == "human":
                # Only human rows name their domain. Its machine rows follow them.
                domain = _DOMAINS[record["data_type"]]
                rows.add_human(i, record["text"], domain)
            else:
                rewrites = {name: records[i]["text"] for name, records in attacked.items()}
                generator = _GENERATORS[record["llm_type"]]
                rows.add_machine(i, record["text"], domain, generator, rewrites=rewrites)
        return rows.dataset(
            "DetectRL's machine texts are not twins of its human texts.",
            "Its human abstracts have words glued together, and nearly all of Claude's texts "
            "start with a preamble. Both give the class away.",
            "Its Dipper rewrites mostly lack the first sentence, and have the others reordered.",
        )
