-- Runs qdp on a pseudo-terminal, types at it, and reads what it prints.

local ffi = require "ffi"
local qdp = require "qdp"
local support = require "support"

ffi.cdef [[
typedef struct { int descriptor; short events, ready; } terminal_poll;
int terminal_open(int) __asm__("posix_openpt");
int terminal_unlock(int) __asm__("unlockpt");
const char *terminal_name(int) __asm__("ptsname");
int terminal_wait(terminal_poll *, unsigned long, int) __asm__("poll");
long terminal_read(int, void *, size_t) __asm__("read");
long terminal_write(int, const void *, size_t) __asm__("write");
int terminal_close(int) __asm__("close");
]]

local READ_WRITE, NOT_OUR_TERMINAL, CLOSE_ON_EXEC, READABLE = 0x2, 0x100, 0x80000, 0x1
local PATIENCE_SECONDS = 30

local Terminal = {}
Terminal.__index = Terminal

-- Waits for plain text, and gives all that was printed since the last match, up to it.
function Terminal:expect(text)
  local deadline, bytes = qdp.now() + PATIENCE_SECONDS, ffi.new("char[4096]")
  while true do
    local first, last = self.unread:find(text, 1, true)
    if first then
      local before = self.unread:sub(1, first - 1)
      self.unread = self.unread:sub(last + 1)
      return before
    end
    if qdp.now() > deadline then error(("expected %q, and got: %q"):format(text, self.unread), 2) end
    if ffi.C.terminal_wait(ffi.new("terminal_poll", self.descriptor, READABLE), 1, 100) > 0 then
      local count = tonumber(ffi.C.terminal_read(self.descriptor, bytes, 4096))
      self.unread = self.unread .. ffi.string(bytes, math.max(count, 0)):gsub("\r", "")
    end
  end
end

function Terminal:type(keys)
  assert(ffi.C.terminal_write(self.descriptor, keys, #keys) == #keys)
  return self
end

-- Types keys and Enter, and gives what was printed between the typed line and the next prompt.
function Terminal:enter(keys, prompt)
  self:type(keys .. "\r"):expect("\n")
  return self:expect(prompt or "qdp> ")
end

-- Waits for the program to end, and gives its exit status.
function Terminal:status()
  self:expect("exit status ")
  return tonumber(self:expect("\n"))
end

-- Hangs up, which ends a program that is still there.
function Terminal:close()
  ffi.C.terminal_close(self.descriptor)
  self.shell:close()
end

-- `words` is qdp's command line for the shell. It runs in `folder`, which is also its home.
return function(words, folder, device)
  local descriptor = ffi.C.terminal_open(READ_WRITE + NOT_OUR_TERMINAL + CLOSE_ON_EXEC)
  assert(descriptor >= 0 and ffi.C.terminal_unlock(descriptor) == 0, "there is no pseudo-terminal")
  local command = ([[exec <>%s >&0 2>&0; cd %s; stty cols 200 rows 50; unset QDP_HISTORY EDITRC NO_COLOR; %s
    HOME=$PWD TERM=xterm LC_ALL=C QDP_DEVICE=%s setsid --wait --ctty %s %s; echo "exit status $?"]]):format(
    ffi.string(ffi.C.terminal_name(descriptor)), support.quote(folder), support.unwatch,
    device and device.name or "cpu", support.quote(support.program), words)
  return setmetatable({ descriptor = descriptor, shell = assert(io.popen(command)), unread = "" }, Terminal)
end
