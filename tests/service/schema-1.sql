-- A store as schema 1 wrote it, with its tokens renamed. Every later release must open it.
BEGIN TRANSACTION;
CREATE TABLE archives (
	digest TEXT NOT NULL,
	used_at DOUBLE NOT NULL,
	zip BLOB NOT NULL,
	PRIMARY KEY (digest)
);
INSERT INTO "archives" VALUES('992a9ba758b1d3dba71539a6042a8606b8920d6c531d51709b1a0d0ce470fc3b',1.7982109865270109177e+09,X'504B03041400000000006378995DB7EFDC83010000000100000004000000312E696E31504B03041400000000006378995D0DBED51A010000000100000005000000312E616E7332504B010214031400000000006378995DB7EFDC830100000001000000040000000000000000000000800100000000312E696E504B010214031400000000006378995D0DBED51A0100000001000000050000000000000000000000800123000000312E616E73504B0506000000000200020065000000470000000000');
CREATE TABLE bodies (
	token TEXT NOT NULL,
	part TEXT NOT NULL,
	json BLOB NOT NULL,
	PRIMARY KEY (token, part),
	FOREIGN KEY(token) REFERENCES submissions (token) ON DELETE CASCADE
);
INSERT INTO "bodies" VALUES('done','order',CAST('{"dialect":"judge0","language":"bash","source":"cmVhZCBuOyBlY2hvICQoKDIgKiBuKSk=","limits":{"cpu_time":null,"wall_time":null,"memory":null,"output":null,"disk":null,"processes":null,"cores":null},"most":{"cpu_time":60.0,"wall_time":121.0,"memory":2147483648,"output":67108864,"disk":268435456,"processes":512,"cores":null},"tests":[{"input":"Mg==","answer":"NA=="}],"building":{"options":[],"cpu_time":null,"checks_syntax":false,"beside":[]},"by_lines":true,"echo":{"language_id":46,"number_of_runs":1,"redirect_stderr_to_stdout":false,"enable_network":false}}' AS BLOB));
INSERT INTO "bodies" VALUES('done','outcome',CAST('{"judgement":{"verdict":"AC","message":"","score":null,"tests_passed":1,"tests_total":1,"language":"bash","limits":{"cpu_time":5.0,"wall_time":11.0,"memory":536870912,"output":67108864,"disk":67108864,"processes":256,"cores":null},"compile_output":"","tests":[{"name":"1","verdict":"AC","message":"","status":"ok","cpu_time":0.001828856,"wall_time":0.001980978,"peak_memory":774144,"score":null,"cause":null,"exit_code":0,"signal":null,"stderr_truncated":false,"isolation":"namespaces","limiter":"cgroup1"}],"groups":[]},"outputs":[{"stdout":"NAo="}],"compile_time":0.0009037290001288056}' AS BLOB));
INSERT INTO "bodies" VALUES('queued','order',CAST('{"dialect":"native","language":"bash","source":"cmVhZCBuOyBlY2hvICQoKDIgKiBuKSk=","limits":{"cpu_time":null,"wall_time":null,"memory":null,"output":null,"disk":null,"processes":null,"cores":null},"most":{"cpu_time":60.0,"wall_time":121.0,"memory":2147483648,"output":67108864,"disk":268435456,"processes":512,"cores":null},"archive":"992a9ba758b1d3dba71539a6042a8606b8920d6c531d51709b1a0d0ce470fc3b"}' AS BLOB));
CREATE TABLE identity (
	name TEXT NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "identity" VALUES('aace6effdbfa608d');
CREATE TABLE judgebox_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT judgebox_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "judgebox_version" VALUES('1');
CREATE TABLE problems (
	name TEXT NOT NULL,
	digest TEXT NOT NULL,
	summary BLOB NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "problems" VALUES('twice','992a9ba758b1d3dba71539a6042a8606b8920d6c531d51709b1a0d0ce470fc3b',CAST('{"name":"twice","digest":"992a9ba758b1d3dba71539a6042a8606b8920d6c531d51709b1a0d0ce470fc3b","tests":1,"limits":{"cpu_time":null,"wall_time":null,"memory":null,"output":null,"disk":null,"processes":null,"cores":null},"languages":[]}' AS BLOB));
CREATE TABLE submissions (
	token TEXT NOT NULL,
	dialect TEXT NOT NULL,
	language TEXT NOT NULL,
	state TEXT NOT NULL,
	version INTEGER NOT NULL,
	tries INTEGER NOT NULL,
	created_at DOUBLE NOT NULL,
	seen_at DOUBLE NOT NULL,
	finished_at DOUBLE,
	callback_at DOUBLE,
	verdict TEXT,
	archive TEXT,
	"key" TEXT,
	fingerprint TEXT,
	callback_tries INTEGER,
	PRIMARY KEY (token)
);
INSERT INTO "submissions" VALUES('done','judge0','bash','done',0,0,1.79821098653620743755e+09,1.798210986549018383e+09,1.79821098654735207558e+09,NULL,'AC',NULL,NULL,NULL,NULL);
INSERT INTO "submissions" VALUES('queued','native','bash','queued',2,0,1.79821098655968451504e+09,1.79821098659500479702e+09,NULL,NULL,NULL,'992a9ba758b1d3dba71539a6042a8606b8920d6c531d51709b1a0d0ce470fc3b','k','5105a05e549785094074698c7bb4783352a1e4acaccc0c04c2eb0fcea557cf94',NULL);
CREATE INDEX by_state ON submissions (state, language, seen_at);
CREATE INDEX by_end ON submissions (finished_at);
CREATE UNIQUE INDEX by_key ON submissions ("key");
CREATE INDEX by_callback ON submissions (callback_at);
COMMIT;
