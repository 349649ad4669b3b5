// Calls the form and XML routes with Java's own HTTP client at its defaults, and prints each answer on a line.

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

public class HttpForms {
    static String url, token;

    public static void main(String[] arguments) throws Exception {
        url = arguments[0];
        token = arguments[1];
        post("/v1/flows/probe", "application/x-www-form-urlencoded", BodyPublishers.ofString("priority=7"), false);

        String command = "<Command><CmdName>probe</CmdName><CmdId>Gr\u00fc\u00dfe</CmdId></Command>";
        BodyPublisher latin = BodyPublishers.ofString(command, StandardCharsets.ISO_8859_1);
        post("/v1/commands", "text/xml; charset=ISO-8859-1", latin, false);

        for (boolean expectContinue : new boolean[] {false, true}) {
            BodyPublisher form = BodyPublishers.concat(
                BodyPublishers.ofString("--x\r\nContent-Disposition: form-data; name=file; filename=a.bin\r\n\r\n"),
                BodyPublishers.ofFile(Path.of(arguments[2])),
                BodyPublishers.ofString("\r\n--x--\r\n"));
            // Without a length, the body is sent in chunks.
            BodyPublisher body = expectContinue ? form : BodyPublishers.fromPublisher(form);
            post("/v1/flows/probe", "multipart/form-data; boundary=x", body, expectContinue);
        }
    }

    static void post(String path, String type, BodyPublisher body, boolean expectContinue) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create(url + path))
            .headers("Authorization", "Bearer " + token, "Accept", "application/json", "Content-Type", type)
            .expectContinue(expectContinue)
            .POST(body)
            .build();
        System.out.write(HttpClient.newHttpClient().send(request, BodyHandlers.ofByteArray()).body());
        System.out.println();
    }
}
