def words(done):
    assert (done.returncode, done.stderr) == (0, "")
    return " ".join(done.stdout.split())


def test_a_listed_model(cachescope):
    text = words(cachescope("rules", "anthropic/claude-haiku-4.5"))
    assert "claude-haiku-4-5 served by anthropic Entries" in text
    assert "Minimum 4,096 tokens Lifetime" in text
    assert "Source platform.claude.com" in text
    assert "Write 5m Write 1h" in text


def test_the_host_changes_the_rules(cachescope):
    text = words(cachescope("rules", "claude-opus-4-7", "--host", "bedrock-runtime.us-east-1.amazonaws.com"))
    assert "served by bedrock" in text
    assert "Minimum 4,096 tokens (unconfirmed)" in text


def test_an_unlisted_model_is_assumed_and_unpriced(cachescope):
    text = words(cachescope("rules", "claude-opus-99[/x]"))
    assert "Assumed" in text
    assert "No price is known" in text


def test_dearer_prices_are_shown(cachescope):
    assert "Prompts over 200,000 $6.00" in words(cachescope("rules", "claude-sonnet-4-5"))
    assert "Peak hours" in words(cachescope("rules", "deepseek-v4-flash"))


def test_the_users_configuration_is_in_force(cachescope, tmp_path):
    (tmp_path / "cachescope.toml").write_text(
        '[models]\nprod = "house-7b"\n[[rules]]\nmodel = "house-7b"\nstep = 16\n'
        '[[prices]]\nmodel = "house-7b"\ninput = 0.2\nread = 0.02\noutput = 0.6\n'
    )
    text = words(cachescope("rules", "prod"))
    assert all(each in text for each in ("Step 16 tokens", "your configuration", "Standard $0.20 $0.02 $0.20 $0.60"))
    overview = words(cachescope("rules"))
    assert "claude-haiku-4-5 markers 4,096 5m/1h" in overview
    assert "prod is house-7b" in overview
