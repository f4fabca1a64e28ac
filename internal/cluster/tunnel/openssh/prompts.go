package openssh

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// An ssh in the background has no terminal. It runs kcm as its SSH_ASKPASS program,
// which takes the question through a private socket to the kcm that has one.

const promptsVariable = "KCM_SSH_PROMPTS"

// A Question is a passphrase, a code or a host's key that a person is asked about.
type Question struct {
	Text string
	// Visible says that the answer is no secret, and Notice that there is none.
	Visible, Notice bool
}

// An Asker puts a question to a person.
type Asker func(Question) (string, error)

// Prompts is the address at which a process answers questions, or empty.
type Prompts string

// ServePrompts passes questions to ask, one at a time, until stop is called. The
// address is empty if ask is nil or no socket can be made.
func ServePrompts(ask Asker) (address Prompts, stop func()) {
	if ask == nil {
		return "", func() {}
	}
	folder, err := os.MkdirTemp("", "kcm-")
	if err != nil {
		return "", func() {}
	}
	listener, err := net.Listen("unix", filepath.Join(folder, "s"))
	if err != nil {
		_ = os.Remove(folder)
		return "", func() {}
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			answer(conn, ask)
		}
	}()
	return Prompts(listener.Addr().String()), func() {
		_ = listener.Close()
		_ = os.RemoveAll(folder)
	}
}

// answer hangs up on any failure, which the other side takes for a refusal.
func answer(conn net.Conn, ask Asker) {
	defer conn.Close()
	var q Question
	if json.NewDecoder(conn).Decode(&q) != nil {
		return
	}
	if reply, err := ask(q); err == nil {
		_ = json.NewEncoder(conn).Encode(reply)
	}
}

// Ask returns the person's answer.
func (p Prompts) Ask(q Question) (string, error) {
	conn, err := net.Dial("unix", string(p))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := json.NewEncoder(conn).Encode(q); err != nil {
		return "", err
	}
	var reply string
	err = json.NewDecoder(conn).Decode(&reply)
	return reply, err
}

func (p Prompts) environment() []string {
	if p == "" {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	return []string{"SSH_ASKPASS=" + self, "SSH_ASKPASS_REQUIRE=force", promptsVariable + "=" + string(p)}
}

// Askpass reports whether ssh ran this process to ask a question, and if so
// returns the answer.
func Askpass(args []string) (reply string, asked bool, err error) {
	prompts := Prompts(os.Getenv(promptsVariable))
	// A ProxyCommand inherits the variable, and may run one of kcm's commands.
	if prompts == "" || len(args) != 1 || !strings.ContainsAny(args[0], " :") {
		return "", false, nil
	}
	kind := os.Getenv("SSH_ASKPASS_PROMPT")
	reply, err = prompts.Ask(Question{
		Text:    args[0],
		Visible: kind == "confirm" || strings.Contains(args[0], "yes/no") || strings.Contains(args[0], "type 'yes'"),
		Notice:  kind == "none",
	})
	return reply, true, err
}
