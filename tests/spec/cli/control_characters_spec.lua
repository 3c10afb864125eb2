-- No control character from a user's file, or from its name, reaches the terminal.

local support = require "support"

describe("control characters", function()
  local EVIL = "a\27[2J\194\155b\r"
  local folder

  setup(function()
    folder = support.folder()
    support.write(folder .. "/" .. EVIL .. ".csv",
      '# a comment\nx,"' .. EVIL .. '",name\n1,2,"' .. EVIL .. '"\n3,4,b\n')
    support.write(folder .. "/key.yaml", '"a\\e[2J\\x9bb": 1\n')
    support.write(folder .. "/" .. EVIL .. ".yaml", "source: '*.csv'\nencoder: angle\n")
    support.write(folder .. "/own.lua", 'print("\\27[1m")')
  end)

  local function assert_clean(arguments, stdin)
    local result = support.qdp({ "--device", "cpu", unpack(arguments) }, { cwd = folder, stdin = stdin })
    local shown = result.stdout .. result.stderr
    assert.matches("%[2J", shown)
    assert.is_nil(shown:find("[\27\r]") or shown:find("\155"), shown)
  end

  it("are not in errors", function()
    assert_clean { "run", "key.yaml" }
    assert_clean { "run", EVIL .. ".yaml" }
    assert_clean { "run", EVIL .. ".lua" }
    assert_clean { "inspect", EVIL .. ".npy" }
    assert_clean { "inspect", "\27[2J\155.npy" }
    assert_clean { EVIL }
  end)

  it("are not in notes, reports or descriptions", function()
    for _, command in ipairs { "encode", "gram" } do
      assert_clean { command, EVIL .. ".csv", "--label", "name", "-e", "angle", "-o", EVIL .. ".dlpack" }
    end
    assert_clean { "inspect", EVIL .. ".csv", "--label", "name" }
  end)

  it("are not in the REPL's values", function()
    local open = ('s = qdp.open(%q, { label = "name" })\n'):format(EVIL .. ".csv")
    for _, input in ipairs { "s", "s.columns", "s.columns[2]", "s:chunks(1)()", "error(s.path)" } do
      assert_clean({ "repl", "--quiet" }, open .. input .. "\n")
    end
  end)

  it("stay in what a script prints itself", function()
    assert.equal("\27[1m\n", support.qdp({ "run", "own.lua" }, { cwd = folder }).stdout)
  end)
end)
