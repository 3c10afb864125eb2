local support = require "support"

describe("a YAML job past a limit", function()
  local directives = {}
  for i = 1, 1001 do directives[i] = ("%%TAG !t%d! x\n"):format(i) end

  for message, text in pairs {
    ["at most 1000 %TAG directives"] = table.concat(directives) .. "---\nsource: in.npy\nencoder: angle",
    ['"map" is a path of more than 4095 bytes'] = "source: in.npy\nencoder: angle\nmap: " .. ("a"):rep(4096),
    ["from 1 to 64, not 65"] = "source: in.npy\nencoder: angle\nstreams: 65",
    ["1 to 99999, not 100000"] = "source: in.npy\nencoder: angle\nshard: 0/100000",
  } do
    it("is refused with: " .. message, function()
      local result = support.qdp { "run", support.write(support.folder() .. "/job.yaml", text), "--device", "cpu" }
      assert.matches(message, result.stderr, 1, true)
    end)
  end
end)
