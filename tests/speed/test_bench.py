from speed.bench import Bench
from speed.setups import tiny_cpu


def test_the_benchmark_runs_and_its_two_sides_agree(capsys):
    bench = Bench(tiny_cpu())
    bench.scoring(), bench.sharing(), bench.tocsin(), bench.paraphrase(), bench.dna_gpt()
    printed = capsys.readouterr().out
    assert (printed.count("scores within"), printed.count("same tokens")) == (4, 2)
