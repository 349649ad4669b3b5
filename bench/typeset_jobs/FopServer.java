import com.sun.net.httpserver.HttpServer;
import java.io.*;
import java.net.*;
import java.util.concurrent.Executors;
import javax.xml.transform.sax.SAXResult;
import javax.xml.transform.stream.StreamSource;
import javax.xml.transform.TransformerFactory;
import org.apache.fop.apps.*;

/** Apache FOP as it is embedded in a server: a thread and a lasting factory for each core. Prints its port. */
public class FopServer {
    public static void main(String[] arguments) throws Exception {
        java.util.logging.LogManager.getLogManager().reset();
        // A shared factory reads its configuration's DOM from all threads, which is not safe.
        ThreadLocal<FopFactory> factories = new ThreadLocal<>();
        ThreadLocal<TransformerFactory> transformers = ThreadLocal.withInitial(TransformerFactory::newInstance);
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setExecutor(Executors.newFixedThreadPool(Runtime.getRuntime().availableProcessors()));
        server.createContext("/", exchange -> {
            ByteArrayOutputStream pdf = new ByteArrayOutputStream();
            int status = 200;
            try {
                if (factories.get() == null) {
                    factories.set(FopFactory.newInstance(new File(arguments[0])));
                }
                FopFactory factory = factories.get();
                FOUserAgent agent = factory.newFOUserAgent();
                agent.getEventBroadcaster().addEventListener(event -> {});
                Fop fop = factory.newFop(MimeConstants.MIME_PDF, agent, pdf);
                transformers.get().newTransformer()
                    .transform(new StreamSource(exchange.getRequestBody()), new SAXResult(fop.getDefaultHandler()));
            } catch (Exception error) {
                error.printStackTrace();
                status = 500;
            }
            exchange.sendResponseHeaders(status, pdf.size());
            try (OutputStream body = exchange.getResponseBody()) {
                pdf.writeTo(body);
            }
        });
        server.start();
        System.out.println(server.getAddress().getPort());
    }
}
