package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/smtp"
	"net/textproto"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	smtpurl "github.com/nicholas-fedor/shoutrrr/pkg/services/email/smtp"

	"github.com/agent-tripwire/tripwire/digest"
)

// mailer stands in for shoutrrr's own send, which lacks AUTH LOGIN and priority
// headers, and waits for ever on a silent server.
type mailer struct {
	*smtpurl.Config
	login bool // The URL says auth=Login.
}

func openMail(address *url.URL) (transport, error) {
	var m mailer
	query := address.Query()
	for key := range query {
		if strings.EqualFold(key, "auth") && strings.EqualFold(query.Get(key), "login") {
			m.login = true
			query.Set(key, "Plain")
		}
	}
	address.RawQuery = query.Encode()
	parsed, err := parseURL[*smtpurl.Service](address.String())
	if err != nil {
		return transport{}, err
	}
	m.Config = parsed.Config
	for i, to := range m.ToAddresses {
		m.ToAddresses[i] = strings.TrimSpace(to)
	}
	m.FixEmailTags() // The + of a+b@c was read as a space.
	if m.ClientHost == "auto" {
		if m.ClientHost, err = os.Hostname(); err != nil {
			return transport{}, err
		}
	}
	return transport{dialect: plain, recipients: m.ToAddresses, send: m.send}, nil
}

// mailError is a mail server's refusal. Its own words are left out, as they may quote the login.
type mailError struct {
	what string
	code int
}

func (e *mailError) Error() string {
	return fmt.Sprintf("the mail server did not accept %s (%d)", e.what, e.code)
}

func mailCause(what string, err error) error {
	if refusal, ok := errors.AsType[*textproto.Error](err); ok {
		return &mailError{what, refusal.Code}
	}
	return causeOf(err)
}

func (m mailer) send(ctx context.Context, to string, message Message) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(m.Host, strconv.Itoa(int(m.Port))))
	if err != nil {
		return causeOf(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	client, err := m.greet(conn)
	if err != nil {
		return err
	}
	if err := m.authenticate(client); err != nil {
		return err
	}
	if err := client.Mail(m.FromAddress); err != nil {
		return mailCause("the sender", err)
	}
	if err := client.Rcpt(to); err != nil {
		return mailCause("the recipient", err)
	}
	data, err := client.Data()
	if err == nil {
		_, err = data.Write(m.compose(to, message))
		err = errors.Join(err, data.Close())
	}
	if err != nil {
		return mailCause("the message", err)
	}
	_ = client.Quit() // The server has the message, however the session ends.
	return nil
}

// greet opens the session, under TLS if the URL and the server allow it.
func (m mailer) greet(conn net.Conn) (*smtp.Client, error) {
	config := &tls.Config{ServerName: m.Host, InsecureSkipVerify: m.SkipTLSVerify}
	implicit := m.Encryption == smtpurl.EncImplicitTLS || m.Encryption == smtpurl.EncAuto && m.Port == smtpurl.ImplicitTLSPort
	if implicit {
		conn = tls.Client(conn, config)
	}
	client, err := smtp.NewClient(conn, m.Host)
	if err == nil {
		err = client.Hello(m.ClientHost)
	}
	if err != nil || implicit || !m.UseStartTLS {
		return client, mailCause("the connection", err)
	}
	switch offered, _ := client.Extension("STARTTLS"); {
	case offered:
		return client, mailCause("STARTTLS", client.StartTLS(config))
	case m.RequireStartTLS:
		return nil, errors.New("the mail server does not offer STARTTLS, which the URL requires")
	default:
		return client, nil
	}
}

func (m mailer) authenticate(client *smtp.Client) error {
	_, offered := client.Extension("AUTH")
	offers := func(method string) bool { return strings.Contains(" "+strings.ToUpper(offered)+" ", " "+method+" ") }
	auth := smtp.PlainAuth("", m.Username, m.Password, m.Host)
	switch {
	case m.Auth == smtpurl.AuthNone:
		return nil
	case m.Auth == smtpurl.AuthCRAMMD5:
		auth = smtp.CRAMMD5Auth(m.Username, m.Password)
	case m.Auth == smtpurl.AuthOAuth2:
		auth = smtpurl.OAuth2Auth(m.Username, m.Password)
	case m.login || offers("LOGIN") && !offers("PLAIN"):
		auth = &loginAuth{plain: auth, answers: []string{m.Username, m.Password}}
	case offered != "" && !offers("PLAIN"):
		return errors.New("the mail server takes neither AUTH PLAIN nor LOGIN; set auth= in the URL")
	}
	return mailCause("the user name or password", client.Auth(auth))
}

// loginAuth is AUTH LOGIN, the only way to give Microsoft 365 a password.
type loginAuth struct {
	plain   smtp.Auth // It refuses to start where the password could be overheard.
	answers []string
}

func (a *loginAuth) Start(server *smtp.ServerInfo) (string, []byte, error) {
	_, _, err := a.plain.Start(server)
	return "LOGIN", nil, err
}

func (a *loginAuth) Next(_ []byte, more bool) ([]byte, error) {
	if !more || len(a.answers) == 0 {
		return nil, nil
	}
	answer := a.answers[0]
	a.answers = a.answers[1:]
	return []byte(answer), nil
}

func (m mailer) compose(to string, message Message) []byte {
	var text bytes.Buffer
	header := func(name, value string) { fmt.Fprintf(&text, "%s: %s\r\n", name, value) }
	subject := m.Subject
	if subject == "" || message.Level == digest.UrgentMessage {
		subject = message.Title
	}
	_, domain, _ := strings.Cut(m.FromAddress, "@")
	header("From", (&mail.Address{Name: m.FromName, Address: m.FromAddress}).String())
	header("To", to)
	header("Subject", mime.QEncoding.Encode("utf-8", subject))
	header("Date", time.Now().Format(time.RFC1123Z))
	header("Message-ID", "<"+rand.Text()+"@"+cmp.Or(domain, m.ClientHost)+">")
	header("Auto-Submitted", "auto-generated")
	if message.Level == digest.UrgentMessage {
		header("Importance", "high")
		header("X-Priority", "1")
	}
	header("MIME-Version", "1.0")
	header("Content-Type", "text/plain; charset=utf-8")
	header("Content-Transfer-Encoding", "quoted-printable")
	text.WriteString("\r\n")
	body := quotedprintable.NewWriter(&text)
	_, _ = body.Write([]byte(message.Text() + "\n")) // A buffer takes all.
	_ = body.Close()
	return text.Bytes()
}
