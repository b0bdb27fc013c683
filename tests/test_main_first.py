"""The main claims come first, and a long run does not keep their verdicts back."""

from refute.claims.sphere.study import Sky


def test_main_verdicts_are_shown_before_the_generic_prompts_are_run(
    refute, llama, small_sky, monkeypatch
):
    generic = Sky.generic.func

    def announced(sky):
        print("GENERIC PROMPTS")
        return generic(sky)

    monkeypatch.setattr(Sky, "generic", property(announced))
    monkeypatch.setattr("refute.fixtures.main_first._LONG", 0)
    chosen = "sphere and (generic_decay or top8 and (beats_rivals or all_axes))"
    output = refute("run", "-k", chosen, f"--model={llama}", *small_sky, "--record").output
    early = output.partition("GENERIC PROMPTS")[0].partition("the main verdicts")[2]
    assert "GENERIC PROMPTS" in output
    assert "all_axes" in early
    assert "beats_rivals" in early
